/* Put a job's axes in the order of memory, and make its rows as long as they can be. */
#include "job.h"

/* Moves follow the memory they write, and reductions the memory they read. */
static int64_t leading_stride(const Job *job, Axis axis)
{
    return is_reduction(job) ? axis.src : axis.dst;
}

static bool goes_outside(const Job *job, Axis a, Axis b)
{
    /* An axis that only repeats goes outermost, where it cannot shorten a row. */
    uint64_t key_a = (uint64_t)leading_stride(job, a), key_b = (uint64_t)leading_stride(job, b);
    return key_a - 1 > key_b - 1;
}

static bool continues(Axis outer, Axis inner)
{
    uint64_t size = (uint64_t)inner.size;
    return (uint64_t)outer.dst == (uint64_t)inner.dst * size &&
           (uint64_t)outer.src == (uint64_t)inner.src * size;
}

void arrange_axes(Job *job)
{
    int indexed = job->offsets ? 1 : 0, given = job->ndim - indexed, sorted = 0, merged = 0;
    Axis *axes = job->axes + indexed;

    for (int i = 0; i < given; i++) {
        Axis axis = axes[i];
        if (axis.size == 1)
            continue;
        if (leading_stride(job, axis) < 0) {
            job->dst.bit += (axis.size - 1) * axis.dst;
            job->src.bit += (axis.size - 1) * axis.src;
            axis = (Axis){axis.size, -axis.dst, -axis.src};
        }
        int place = sorted++;
        for (; place > 0 && goes_outside(job, axis, axes[place - 1]); place--)
            axes[place] = axes[place - 1];
        axes[place] = axis;
    }

    for (int i = 0; i < sorted; i++) {
        Axis axis = axes[i];
        if (merged > 0 && continues(axes[merged - 1], axis))
            axis.size *= axes[--merged].size;
        axes[merged++] = axis;
    }

    for (; merged < 2; merged++) {
        axes[1] = merged ? axes[0] : (Axis){1, 0, 0};
        axes[0] = (Axis){1, 0, 0};
    }
    job->ndim = indexed + merged;
    job->dst.step = job->axes[job->ndim - 1].dst;
    job->src.step = job->axes[job->ndim - 1].src;
}
