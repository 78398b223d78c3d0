/* One call of a kernel. `interface.py` says what each operation promises. */
#ifndef ANYARRAY_JOB_H
#define ANYARRAY_JOB_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_AXES = 66 };

typedef enum { UNSIGNED, SIGNED, FLOATING } Kind;

/* From SUM on they are reductions. SET_BITS ORs the values together. CHANGED_BITS does so with
 * each value's bits that differ from the bit below, and leaves bit 0 of its result undefined. */
typedef enum {
    CONVERT, TRANSLATE, QUANTIZE, ENCODE, SHORTEN, SUM, MINIMUM, MAXIMUM, SET_BITS, CHANGED_BITS
} Operation;

/* Evenly spaced elements. */
typedef struct {
    uint8_t *base;
    int64_t bit;      /* bits from `base` to the first element */
    int64_t step;     /* bits from one element to the next; any sign */
    int64_t readable; /* bytes from `base` that a load may reach into, past the run's own end */
    int width;        /* bits */
    Kind kind;
    bool big;
} Run;

/* A table for codes of up to 4 bits is also kept narrowed, ready to load into a vector. */
typedef struct {
    const uint64_t *entries;
    uint32_t words[16];
    uint8_t bytes[16];
} Table;

typedef struct Steps Steps;

/* How a long row goes through the cache. It changes no result. */
typedef struct {
    int ahead;    /* bytes between what a loop reads and what it prefetches */
    bool streams; /* whether stores may bypass the cache */
} Flow;

/* What to do to each element. */
typedef struct {
    Operation op;
    Run dst, src;       /* the first row of each */
    const Table *table; /* TRANSLATE */
    const Steps *steps; /* ENCODE */
    double scale;       /* QUANTIZE, ENCODE and SHORTEN */
    int code_width;     /* bits in a code that TRANSLATE reads, or QUANTIZE or ENCODE makes */
    Flow flow;
} Task;

typedef struct {
    int64_t size;     /* elements */
    int64_t dst, src; /* strides in bits */
} Axis;

typedef struct Path Path;

/* How a long job learns that it should stop. */
typedef struct Watch {
    bool (*is_interrupted)(struct Watch *watch); /* only the calling thread may ask */
    _Atomic bool stopped;
} Watch;

typedef struct {
    Task task;
    const Path *path;
    const int64_t *offsets; /* gather and scatter: bits, for each index of axis 0 */
    bool scatters;          /* whether `offsets` moves the rows of `dst`, or those of `src` */
    bool outgrows_cache;     /* true of the whole job, when this is one thread's part */
    Operation gathers;      /* for a conversion: SET_BITS or CHANGED_BITS to do too, or CONVERT */
    int64_t gathered;       /* the result of that */
    Watch *watch;           /* or NULL */
    bool asks_watch;        /* whether this part runs on the calling thread */
    int ndim;
    Axis axes[MAX_AXES + 2]; /* outermost first, with room for `arrange_axes` to pad */
} Job;

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t magnitude(int64_t a) { return a < 0 ? -a : a; }

static inline bool is_reduction(const Task *task) { return task->op >= SUM; }

/* Does every bit arrive as it left? */
static inline bool is_move(const Task *task)
{
    return task->op == CONVERT && task->dst.width == task->src.width &&
           (task->dst.kind == FLOATING) == (task->src.kind == FLOATING);
}

static inline int64_t element_count(const Job *job)
{
    int64_t count = 1;
    for (int i = 0; i < job->ndim; i++)
        count *= job->axes[i].size;
    return count;
}

/* Is it a gather that is best done along its indexed axis, an element at a time? */
static inline bool picks_elements(const Job *job)
{
    Axis axis = job->axes[0];
    return job->offsets && !job->scatters &&
           ((axis.size > 1 && axis.dst == job->task.dst.width) || axis.size == element_count(job));
}

/* Make `job` one that ORs the bits of its `src` into `*bits`. */
static inline void gather_into(Job *job, Operation op, int64_t *bits)
{
    job->task.op = op;
    job->task.dst = (Run){.base = (uint8_t *)bits, .width = 64, .kind = SIGNED};
    for (int i = 0; i < job->ndim; i++)
        job->axes[i].dst = 0;
}

static inline Run moved(Run run, int64_t bits)
{
    run.bit += bits;
    return run;
}

static inline Run skip(Run run, int64_t count) { return moved(run, count * run.step); }

static inline uint8_t *first_byte(Run run) { return run.base + (run.bit >> 3); }

/* axes.c: drop, flip, sort and merge axes, leaving at least two besides an indexed axis 0. */
void arrange_axes(Job *job);

/* walk.c: do an arranged job on this thread. Its axes are left in any order. */
void walk_job(Job *job);

/* picks.c: do an arranged job that `picks_elements`. */
void pick_elements(const Job *job);

/* threads.c: do a job that has at least one element, on at most `threads` threads. */
void run_job(Job *job, int threads);

#endif
