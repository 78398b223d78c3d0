#include "../binding.h"

int add_view(PyObject *module) { return 0; }
