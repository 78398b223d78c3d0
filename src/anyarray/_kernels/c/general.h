/* The loops for any width, bit order and step. Values pass through 64-bit lanes. */
#ifndef ANYARRAY_GENERAL_H
#define ANYARRAY_GENERAL_H

#include "job.h"

/* Read `count` elements, extending the sign of those that have one. */
void read_run(uint64_t *values, Run src, int64_t count);

/* Write the low bits of `count` values, in order. */
void write_run(Run dst, const uint64_t *values, int64_t count);

/* Turn what `read_run` gave for `job->src` into what `write_run` takes for `job->dst`. */
void map_values(const Job *job, uint64_t *values, int64_t count);

/* Do any operation on one row. */
void general_row(const Job *job, Run dst, Run src, int64_t count);

static inline int64_t fold(Operation op, int64_t a, int64_t b)
{
    if (op == SUM) /* wraps, as NumPy's does */
        return (int64_t)((uint64_t)a + (uint64_t)b);
    return op == MINIMUM ? smaller(a, b) : larger(a, b);
}

#endif
