/* The loops for any width, bit order and step. Values pass through 64-bit lanes. */
#ifndef ANYARRAY_GENERAL_H
#define ANYARRAY_GENERAL_H

#include "job.h"

/* Do any operation on one row. */
void general_row(const Task *task, Run dst, Run src, int64_t count);

/* Do a scatter whose rows are single elements. */
void scatter_elements(const Job *job);

static inline int64_t fold(Operation op, int64_t a, int64_t b)
{
    if (op == SUM) /* wraps, as NumPy's does */
        return (int64_t)((uint64_t)a + (uint64_t)b);
    if (op >= SET_BITS)
        return a | (op == SET_BITS ? b : b ^ (int64_t)((uint64_t)b << 1));
    return op == MINIMUM ? smaller(a, b) : larger(a, b);
}

#endif
