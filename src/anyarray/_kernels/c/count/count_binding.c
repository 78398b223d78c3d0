#include "../binding.h"

KERNEL(count) { return NULL; }

static PyMethodDef methods[] = {FAST(count), {NULL, NULL, 0, NULL}};

int add_count(PyObject *module) { return PyModule_AddFunctions(module, methods); }
