/* `anyarray._kernels._loops`: turns Python arguments into a `Job`, and runs it without the GIL. */
#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <string.h>
#include <time.h>

#include "loops/scan.h"

/* `cpu.py` sets both as it is imported. They are read and written under the GIL. */
static const Path *path = &general_path;
static int thread_limit = 1;

static bool fail(PyObject *type, const char *message)
{
    PyErr_SetString(type, message);
    return false;
}

static bool read_int(PyObject *tuple, Py_ssize_t index, int64_t *value)
{
    *value = PyLong_AsLongLong(PyTuple_GetItem(tuple, index));
    return *value != -1 || !PyErr_Occurred();
}

/* Which of the NULL-terminated `names` is `name`? -1 if none. */
static int find_name(PyObject *name, const char *const *names)
{
    for (int i = 0; PyUnicode_Check(name) && names[i]; i++)
        if (PyUnicode_CompareWithASCIIString(name, names[i]) == 0)
            return i;
    return -1;
}

static bool parse_operand(PyObject *operand, int ndim, Run *run, int64_t *strides)
{
    static const char *const kinds[] = {[UNSIGNED] = "u", [SIGNED] = "i", [FLOATING] = "f", NULL};
    if (!PyTuple_Check(operand) || PyTuple_Size(operand) != 6)
        return fail(PyExc_TypeError, "expected an Operand");

    PyObject *steps = PyTuple_GetItem(operand, 2);
    if (!PyTuple_Check(steps) || PyTuple_Size(steps) != ndim)
        return fail(PyExc_ValueError, "expected a tuple with a stride for each axis");
    for (int i = 0; i < ndim; i++)
        if (!read_int(steps, i, &strides[i]))
            return false;

    int64_t width;
    run->base = PyLong_AsVoidPtr(PyTuple_GetItem(operand, 0));
    if (PyErr_Occurred() || !read_int(operand, 1, &run->bit) || !read_int(operand, 3, &width))
        return false;
    int big = PyObject_IsTrue(PyTuple_GetItem(operand, 4));
    if (big < 0)
        return false;
    int kind = find_name(PyTuple_GetItem(operand, 5), kinds);
    if (kind < 0)
        return fail(PyExc_ValueError, "expected a kind of 'u', 'i' or 'f'");
    if (width < 1 || width > 64)
        return fail(PyExc_ValueError, "expected a width of 1 to 64 bits");
    if (kind == FLOATING && width != 32 && width != 64)
        return fail(PyExc_ValueError, "expected a float of 32 or 64 bits");
    run->width = (int)width;
    run->big = big;
    run->kind = (Kind)kind;
    return true;
}

/* Every kernel starts with `shape, dst, src`. */
static bool parse_job(Job *job, Operation op, PyObject *const *args, Py_ssize_t nargs, int expected)
{
    if (nargs != expected)
        return fail(PyExc_TypeError, "wrong number of arguments");
    if (!PyTuple_Check(args[0]) || PyTuple_Size(args[0]) > MAX_AXES)
        return fail(PyExc_ValueError, "expected a shape tuple of at most 66 axes");

    int64_t dst[MAX_AXES], src[MAX_AXES];
    job->task = (Task){.op = op};
    job->path = path;
    job->offsets = NULL;
    job->scatters = false;
    job->gathers = CONVERT;
    job->gathered = 0;
    job->ndim = (int)PyTuple_Size(args[0]);
    if (!parse_operand(args[1], job->ndim, &job->task.dst, dst) ||
        !parse_operand(args[2], job->ndim, &job->task.src, src))
        return false;
    for (int i = 0; i < job->ndim; i++) {
        job->axes[i] = (Axis){0, dst[i], src[i]};
        if (!read_int(args[0], i, &job->axes[i].size))
            return false;
    }
    return true;
}

static bool borrow_words(PyObject *array, int64_t count, Py_buffer *view)
{
    if (PyObject_GetBuffer(array, view, PyBUF_SIMPLE) < 0)
        return false;
    if (view->len / 8 >= count && (count == 0 || (uintptr_t)view->buf % sizeof(void *) == 0))
        return true;
    PyBuffer_Release(view);
    PyErr_Format(PyExc_ValueError, "expected %lld aligned 64-bit entries", (long long)count);
    return false;
}

/* Runs Python's signal handlers now and then, so that Ctrl-C stops a long job. */
typedef struct {
    Watch watch;
    PyThreadState *state;
    double asked; /* seconds */
} Signals;

static double seconds_now(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool has_raised(Watch *watch)
{
    const double interval = 0.04; /* seconds; taking the GIL from a busy thread costs 0.005 */
    Signals *signals = (Signals *)watch;
    double now = seconds_now();
    if (signals->asked <= now && now < signals->asked + interval)
        return false;
    PyEval_RestoreThread(signals->state);
    bool raised = PyErr_CheckSignals() < 0;
    signals->state = PyEval_SaveThread();
    signals->asked = seconds_now();
    return raised;
}

static PyObject *run(Job *job)
{
    /* Taking the GIL back from a busy thread costs far more than a small job does. */
    const double small = 4096; /* elements */
    double count = 1;
    for (int i = 0; i < job->ndim; i++) {
        if (job->axes[i].size <= 0)
            Py_RETURN_NONE;
        count *= (double)job->axes[i].size;
    }
    if (count >= 0x1p63)
        return PyErr_Format(PyExc_OverflowError, "expected fewer than 2**63 elements");
    int threads = thread_limit;
    Signals signals = {{has_raised, false}, NULL, 0};
    if (count > small) {
        signals.asked = seconds_now();
        signals.state = PyEval_SaveThread();
    }
    job->watch = signals.state ? &signals.watch : NULL;
    job->asks_watch = true;
    run_job(job, threads);
    if (signals.state)
        PyEval_RestoreThread(signals.state);
    return signals.watch.stopped ? NULL : Py_NewRef(Py_None);
}

#define KERNEL(name) \
    static PyObject *name(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs)

KERNEL(convert)
{
    Job job;
    return parse_job(&job, CONVERT, args, nargs, 3) ? run(&job) : NULL;
}

KERNEL(translate)
{
    Job job;
    Py_buffer entries;
    if (!parse_job(&job, TRANSLATE, args, nargs, 4))
        return NULL;
    if (job.task.src.width > 8)
        return PyErr_Format(PyExc_ValueError, "expected codes of at most 8 bits");
    if (!borrow_words(args[3], 1 << job.task.src.width, &entries))
        return NULL;
    Table table = {.entries = entries.buf};
    for (int code = 0; code < smaller(16, 1 << job.task.src.width); code++) {
        table.words[code] = (uint32_t)table.entries[code];
        table.bytes[code] = (uint8_t)table.entries[code];
    }
    job.task.table = &table;
    job.task.code_width = job.task.src.width;
    job.task.dst.kind = job.task.src.kind = UNSIGNED;
    PyObject *result = run(&job);
    PyBuffer_Release(&entries);
    return result;
}

KERNEL(quantize)
{
    Job job;
    if (!parse_job(&job, QUANTIZE, args, nargs, 4))
        return NULL;
    if (job.task.src.kind != FLOATING || job.task.dst.kind == FLOATING)
        return PyErr_Format(PyExc_ValueError, "expected to quantize floats into integers");
    job.task.code_width = job.task.dst.width;
    job.task.scale = PyFloat_AsDouble(args[3]);
    return PyErr_Occurred() ? NULL : run(&job);
}

static PyObject *move_rows(bool scatters, PyObject *const *args, Py_ssize_t nargs)
{
    Job job;
    Py_buffer offsets;
    if (!parse_job(&job, CONVERT, args, nargs, 4))
        return NULL;
    if (job.ndim == 0 || job.task.dst.width != job.task.src.width)
        return PyErr_Format(PyExc_ValueError, "expected at least one axis, and equal widths");
    if (!borrow_words(args[3], job.axes[0].size, &offsets))
        return NULL;
    job.offsets = offsets.buf;
    job.scatters = scatters;
    job.task.dst.kind = job.task.src.kind = UNSIGNED;
    PyObject *result = run(&job);
    PyBuffer_Release(&offsets);
    return result;
}

KERNEL(gather) { return move_rows(false, args, nargs); }

KERNEL(scatter) { return move_rows(true, args, nargs); }

KERNEL(reduce)
{
    static const char *const names[] = {"sum", "min", "max", NULL};
    Job job;
    if (!parse_job(&job, SUM, args, nargs, 4))
        return NULL;
    int which = find_name(args[3], names);
    if (which < 0)
        return PyErr_Format(PyExc_ValueError, "expected 'sum', 'min' or 'max', got %R", args[3]);
    if (job.task.src.kind == FLOATING || job.task.src.width > 32 || job.task.dst.width != 64)
        return PyErr_Format(PyExc_ValueError, "expected integers of at most 32 bits, and int64");
    job.task.op = (Operation)(SUM + which);
    return run(&job);
}

KERNEL(fits)
{
    Job job;
    if (!parse_job(&job, CONVERT, args, nargs, 4))
        return NULL;
    Run dst = job.task.dst, src = job.task.src;
    bool converts = args[3] == Py_True;
    if (dst.kind == FLOATING || src.kind == FLOATING || dst.width == 64 ||
        (converts && dst.width == src.width))
        return PyErr_Format(PyExc_ValueError, "expected integers, and a `dst` of under 64 bits "
                                              "that is of another width if it is to be written");
    /* A signed value fits if its bits are all alike from the sign's on, and any other if none is
     * set from the first that it may not use. */
    bool keeps_sign = dst.kind == SIGNED && src.kind == SIGNED;
    int64_t bits = 0;
    if (converts)
        job.gathers = keeps_sign ? CHANGED_BITS : SET_BITS;
    else
        gather_into(&job, keeps_sign ? CHANGED_BITS : SET_BITS, &bits);
    PyObject *none = run(&job);
    if (!none)
        return NULL;
    Py_DECREF(none);
    int usable = dst.width - (dst.kind == SIGNED && !keeps_sign);
    return PyBool_FromLong(!((uint64_t)(bits | job.gathered) >> usable));
}

static PyObject *scan(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *op, *dtype, *identity;
    long long outer, length, inner;
    unsigned long long dst, src, starts;
    int starts_per_lane, reverse;
    Py_ssize_t nbytes;
    if (!PyArg_ParseTuple(args, "ss(LLL)KKKppz#", &op, &dtype, &outer, &length, &inner, &dst, &src,
                          &starts, &starts_per_lane, &reverse, &identity, &nbytes))
        return NULL;
    ScanLoop *loop = find_scan(op, dtype, path);
    double first[2]; /* aligned for any element, as a `bytes` object may not be */
    if (!loop || nbytes > (Py_ssize_t)sizeof first)
        return PyErr_Format(PyExc_ValueError, "there is no scan with '%s' for %s", op, dtype);
    Scan job = {outer, length, inner, (void *)(uintptr_t)dst, (void *)(uintptr_t)src,
                (uint8_t *)(uintptr_t)starts, starts_per_lane, reverse,
                identity ? memcpy(first, identity, (size_t)nbytes) : NULL};
    Py_BEGIN_ALLOW_THREADS
    loop(&job);
    Py_END_ALLOW_THREADS
    Py_RETURN_NONE;
}

static PyObject *paths(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    PyObject *names = PyList_New(0);
    for (const Path *p = best_path(); names && p; p = p->slower) {
        PyObject *name = PyUnicode_FromString(p->name);
        if (!name || PyList_Insert(names, 0, name) < 0)
            Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

static PyObject *current_path(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    return PyUnicode_FromString(path->name);
}

static PyObject *use_path(PyObject *Py_UNUSED(module), PyObject *name)
{
    for (const Path *p = best_path(); p && PyUnicode_Check(name); p = p->slower) {
        if (PyUnicode_CompareWithASCIIString(name, p->name) == 0) {
            path = p;
            Py_RETURN_NONE;
        }
    }
    return PyErr_Format(PyExc_ValueError, "this machine has no CPU path named %R", name);
}

static PyObject *use_threads(PyObject *Py_UNUSED(module), PyObject *args)
{
    return PyArg_ParseTuple(args, "i", &thread_limit) ? Py_NewRef(Py_None) : NULL;
}

#define FAST(name) {#name, (PyCFunction)(void (*)(void))name, METH_FASTCALL, NULL}

/* NumPy's own ways to an array's address take a microsecond. */
static PyObject *address_of(PyObject *Py_UNUSED(module), PyObject *array)
{
    Py_buffer buffer;
    if (PyObject_GetBuffer(array, &buffer, PyBUF_STRIDES) < 0)
        return NULL;
    void *address = buffer.buf;
    PyBuffer_Release(&buffer);
    return PyLong_FromVoidPtr(address);
}

static PyMethodDef methods[] = {
    {"address_of", address_of, METH_O, NULL},
    FAST(convert),
    FAST(translate),
    FAST(quantize),
    FAST(gather),
    FAST(scatter),
    FAST(reduce),
    FAST(fits),
    {"scan", scan, METH_VARARGS, NULL},
    {"paths", paths, METH_NOARGS, NULL},
    {"current_path", current_path, METH_NOARGS, NULL},
    {"use_path", use_path, METH_O, NULL},
    {"use_threads", use_threads, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "anyarray._kernels._loops",
    .m_methods = methods,
};

PyMODINIT_FUNC PyInit__loops(void) { return PyModuleDef_Init(&definition); }
