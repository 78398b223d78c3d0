/* Choose a path at run time, so that one build suits every processor. */
#include "paths.h"

#if defined(ANYARRAY_AVX2) && defined(_MSC_VER)
#include <intrin.h>

static bool has_avx2(void)
{
    enum { OSXSAVE = 1 << 27, AVX2 = 1 << 5, VECTOR_STATE = 6 };
    int basic[4], extended[4];
    __cpuid(basic, 1);
    __cpuidex(extended, 7, 0);
    return (basic[2] & OSXSAVE) && (_xgetbv(0) & VECTOR_STATE) == VECTOR_STATE &&
           (extended[1] & AVX2);
}
#elif defined(ANYARRAY_AVX2)
static bool has_avx2(void) { return __builtin_cpu_supports("avx2"); }
#endif

static const Loop no_loops[] = {{0}};

const Path general_path = {"general", no_loops, NULL, NULL};

const Path *best_path(void)
{
#ifdef ANYARRAY_AVX2
    if (has_avx2())
        return &avx2_path;
#endif
    /* Fast loops take lanes to be little-endian. */
    return host_is_big() ? &general_path : &portable_path;
}
