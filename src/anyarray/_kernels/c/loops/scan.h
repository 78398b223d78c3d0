/* Prefix scans along the middle axis of a dense array of `outer` by `length` by `inner` numbers. */
#ifndef ANYARRAY_SCAN_H
#define ANYARRAY_SCAN_H

#include "paths.h"

typedef struct {
    int64_t outer, length, inner;
    void *dst; /* aligned, and either `src` itself or apart from it */
    const void *src;
    const uint8_t *starts; /* NULL, or not 0 at the lowest index of each segment */
    bool starts_per_lane;  /* It has the array's shape, and not just `length` entries. */
    bool reverse;
    const void *identity; /* what a segment begins with in an exclusive scan; otherwise NULL */
} Scan;

typedef void ScanLoop(const Scan *scan);

/* The loop for names such as "add" and "float32", or NULL. */
ScanLoop *find_scan(const char *op, const char *dtype, const Path *path);

#ifdef ANYARRAY_AVX2
/* scan_avx2.c: inclusive sums, forwards, where `inner` is 1 */
ScanLoop sum_uint32_avx2, sum_float32_avx2;
#endif

#endif
