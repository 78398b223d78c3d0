// C functions that call Python ones. Unlike ctypes callbacks, these let an exception through.
#include <array>
#include <cstdint>
#include <utility>

extern "C" {
void *PyObject_CallFunction(void *callable, const char *format, ...);
intptr_t PyLong_AsSsize_t(void *number);
void Py_DecRef(void *object);
}

namespace hooks {

using Word = intptr_t;
constexpr size_t COUNT = 96;
void *handlers[COUNT];

// Every argument is an integer or a pointer, so one signature serves. Words past the last argument
// are junk, which the handler ignores. Cython takes 0 with an exception set for a failure.
template <size_t SLOT>
Word entry(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j) {
    void *result = PyObject_CallFunction(handlers[SLOT], "nnnnnnnnnn", a, b, c, d, e, f, g, h, i, j);
    if (!result) return 0;
    Word word = PyLong_AsSsize_t(result);
    Py_DecRef(result);
    return word;
}

template <size_t... SLOT>
std::array<void *, COUNT> entries(std::index_sequence<SLOT...>) {
    return {(void *)entry<SLOT>...};
}

}  // namespace hooks

extern "C" void *standin_hook(void *handler) {
    static size_t used;
    hooks::handlers[used] = handler;
    return hooks::entries(std::make_index_sequence<hooks::COUNT>()).at(used++);
}
