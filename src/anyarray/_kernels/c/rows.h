/* Choose the loops for a task once, then run them on each row. */
#ifndef ANYARRAY_ROWS_H
#define ANYARRAY_ROWS_H

#include "paths.h"

enum { MAX_LOOPS = 4 };

/* Each loop takes what those before it left, and the general loop takes the rest. */
typedef struct {
    Task task;
    int count;
    const Loop *loops[MAX_LOOPS];
} Stage;

/* One stage, or two that meet in a buffer of lanes that is small enough to stay in the cache. */
typedef struct {
    Stage first, second;
    bool buffered;
} Plan;

/* Make two tasks of one, which meet in the narrowest lanes that lose nothing. */
void split_task(const Task *task, Task *first, Task *second);

void make_plan(Plan *plan, const Task *task, const Path *path);

void run_row(const Plan *plan, Run dst, Run src, int64_t count);

/* Lanes of the same format as `like`, in a buffer of `size` bytes. */
static inline Run lanes_at(Run like, void *buffer, int64_t size)
{
    like.base = buffer;
    like.bit = 0;
    like.readable = size;
    return like;
}

#endif
