/* This folder's part of the module, and what it is told of the Python above it. */
#include "view.h"

Known known;
PyTypeObject *view_type, *format_type, *holder_type;

static PyObject *connect_to(PyObject *Py_UNUSED(module), PyObject *args)
{
    static const char *const names[] = {"ndarray", "generic", "integer", "empty", "zeros", "uint8"};
    PyObject **from_numpy[] = {&known.ndarray, &known.generic, &known.integer,
                               &known.empty,   &known.zeros,   &known.uint8};
    PyObject *numpy, *host, *memory_class, *view_class, *format_of, *unpack;
    if (!PyArg_ParseTuple(args, "OOOO!OO", &numpy, &host, &memory_class, &PyType_Type, &view_class,
                          &format_of, &unpack))
        return NULL;
    if (!PyType_IsSubtype((PyTypeObject *)view_class, view_type))
        return PyErr_Format(PyExc_TypeError, "expected a subclass of View; got %R", view_class);
    /* These references are never given up, so nothing that is running can lose one. */
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (!*from_numpy[i] && !(*from_numpy[i] = PyObject_GetAttrString(numpy, names[i])))
            return NULL;
    known.memory_class = Py_NewRef(memory_class);
    known.view_class = Py_NewRef(view_class);
    known.format_of = Py_NewRef(format_of);
    known.unpack = Py_NewRef(unpack);
    known.host = Py_NewRef(host);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {METHOD("connect", connect_to, METH_VARARGS), {NULL, NULL, 0, NULL}};

static bool intern(PyObject **name, const char *text)
{
    return *name || (*name = PyUnicode_InternFromString(text));
}

/* A second import shares the types of the first, whose instances may still be alive. */
static bool add_type(PyObject *module, PyTypeObject **type, PyType_Spec *spec)
{
    return (*type || (*type = (PyTypeObject *)PyType_FromSpec(spec))) &&
           PyModule_AddType(module, *type) == 0;
}

int add_view(PyObject *module)
{
    bool is_done = intern(&known.address, "address") && intern(&known.nbytes, "nbytes") &&
                   intern(&known.space, "space") && intern(&known.readonly, "readonly") &&
                   intern(&known.dtype, "dtype") && intern(&known.fortran, "F") &&
                   intern(&known.get, "_get") && intern(&known.set, "_set") &&
                   intern(&known.to_numpy, "_to_numpy") &&
                   add_type(module, &view_type, &view_spec) &&
                   add_type(module, &format_type, &format_spec) &&
                   add_type(module, &holder_type, &holder_spec) &&
                   PyModule_AddFunctions(module, operand_functions) == 0;
    return is_done ? PyModule_AddFunctions(module, methods) : -1;
}
