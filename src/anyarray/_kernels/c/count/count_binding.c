/* `count`, as Python calls it. It uses one thread, and the caller cuts up a long job. */
#include "../binding.h"

#include "count.h"

KERNEL(count)
{
    Job job;
    if (!parse_job(&job, SUM, args, nargs, 5))
        return NULL;
    long long pitch = PyLong_AsLongLong(args[3]);
    long first = PyErr_Occurred() ? 0 : PyLong_AsLong(args[4]);
    if (PyErr_Occurred())
        return NULL;
    if (job.task.src.width > 8 || job.task.dst.width != 64 || (first != 0 && first != 1))
        return PyErr_Format(PyExc_ValueError,
                            "expected codes of at most 8 bits, int64, and a first code of 0 or 1");
    for (int i = 0; i < job.ndim; i++)
        if (job.axes[i].size <= 0)
            Py_RETURN_NONE;
    Py_BEGIN_ALLOW_THREADS
    count_job(&job, pitch, (int)first);
    Py_END_ALLOW_THREADS
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {FAST(count), {NULL, NULL, 0, NULL}};

int add_count(PyObject *module) { return PyModule_AddFunctions(module, methods); }
