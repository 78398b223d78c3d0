/* Put a job's axes in the order of memory, and make its rows as long as they can be. */
#include "loops/job.h"

/* Moves follow the memory they write, and reductions the memory they read. */
static int64_t leading_stride(const Task *task, Axis axis)
{
    return is_reduction(task) ? axis.src : axis.dst;
}

static bool goes_outside(const Task *task, Axis a, Axis b)
{
    /* An axis that only repeats goes outermost, where it cannot shorten a row. */
    return (uint64_t)leading_stride(task, a) - 1 > (uint64_t)leading_stride(task, b) - 1;
}

static int sort_axes(Task *task, Axis *axes, int count)
{
    int sorted = 0;
    for (int i = 0; i < count; i++) {
        Axis axis = axes[i];
        if (axis.size == 1)
            continue;
        if (leading_stride(task, axis) < 0) {
            task->dst.bit += (axis.size - 1) * axis.dst;
            task->src.bit += (axis.size - 1) * axis.src;
            axis = (Axis){axis.size, -axis.dst, -axis.src};
        }
        int place = sorted++;
        for (; place > 0 && goes_outside(task, axis, axes[place - 1]); place--)
            axes[place] = axes[place - 1];
        axes[place] = axis;
    }
    return sorted;
}

static bool continues(Axis outer, Axis inner)
{
    uint64_t size = (uint64_t)inner.size;
    return (uint64_t)outer.dst == (uint64_t)inner.dst * size &&
           (uint64_t)outer.src == (uint64_t)inner.src * size;
}

static int merge_axes(Axis *axes, int count)
{
    int merged = 0;
    for (int i = 0; i < count; i++) {
        Axis axis = axes[i];
        if (merged > 0 && continues(axes[merged - 1], axis))
            axis.size *= axes[--merged].size;
        axes[merged++] = axis;
    }
    return merged;
}

/* A short row that is only moved, such as a complex number, may as well be one wide element. */
static bool absorb_row(Task *task, Axis row)
{
    int width = task->src.width;
    if (!is_move(task) || task->dst.big != task->src.big || row.dst != width || row.src != width ||
        row.size > 64 / width)
        return false;
    task->dst.width = task->src.width = width * (int)row.size;
    return true;
}

/* Bytes from `base` to the end of `src`. */
static int64_t source_end(const Job *job)
{
    int64_t top = job->task.src.bit + job->task.src.width;
    if (job->offsets && !job->scatters) {
        int64_t highest = INT64_MIN;
        for (int64_t i = 0; i < job->axes[0].size; i++)
            highest = larger(highest, job->offsets[i]);
        top += highest;
    }
    for (int i = 0; i < job->ndim; i++)
        top += larger(0, (job->axes[i].size - 1) * job->axes[i].src);
    return (top + 7) >> 3;
}

void arrange_axes(Job *job)
{
    Task *task = &job->task;
    int indexed = job->offsets ? 1 : 0;
    Axis *axes = job->axes + indexed;

    task->src.readable = source_end(job);
    if (is_move(task))
        task->dst.kind = task->src.kind = UNSIGNED;
    int count = merge_axes(axes, sort_axes(task, axes, job->ndim - indexed));
    if (count > 0 && absorb_row(task, axes[count - 1]))
        count--;
    for (; count < 2; count++) {
        axes[1] = count ? axes[0] : (Axis){1, 0, 0};
        axes[0] = (Axis){1, 0, 0};
    }
    job->ndim = indexed + count;
}
