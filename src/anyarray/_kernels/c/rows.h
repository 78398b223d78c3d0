/* Choose the loops for a task once, then run them on each row. */
#ifndef ANYARRAY_ROWS_H
#define ANYARRAY_ROWS_H

#include "loops/paths.h"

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
    const Path *mirror; /* which reverses the bytes of `src` before the stages read it, or NULL */
} Plan;

/* Make two tasks of one, which meet in the narrowest lanes that lose nothing. */
void split_task(const Task *task, Task *first, Task *second);

void make_plan(Plan *plan, const Task *task, const Path *path);

void run_plan(const Plan *plan, Place to, Place from, int64_t count);

/* The runs must have the formats and steps that the plan was made for. */
static inline void run_row(const Plan *plan, Run dst, Run src, int64_t count)
{
    run_plan(plan, place_of(dst), place_of(src), count);
}

#endif
