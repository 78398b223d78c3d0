#include "../binding.h"

KERNEL(dot) { return NULL; }

static PyMethodDef methods[] = {FAST(dot), {NULL, NULL, 0, NULL}};

int add_dot(PyObject *module) { return PyModule_AddFunctions(module, methods); }
