#include "rows.h"

#include "general.h"

enum { BUFFER = 4096 }; /* bytes */

static Run lanes(int width, Kind kind)
{
    return (Run){.step = lane_width(width), .width = lane_width(width), .kind = kind};
}

void split_task(const Task *task, Task *first, Task *second)
{
    Run dst = task->dst, src = task->src;
    bool maps_early = src.kind == FLOAT || (task->op == CONVERT && dst.width < src.width) ||
                      (task->op == TRANSLATE && dst.width <= 8);
    *first = *second = *task;
    first->dst = second->src = maps_early ? lanes(dst.width, dst.kind) : lanes(src.width, src.kind);
    (maps_early ? second : first)->op = CONVERT;
}

static void make_stage(Stage *stage, const Task *task, const Path *path)
{
    stage->task = *task;
    stage->count = 0;
    for (; path; path = path->slower)
        for (const Loop *loop = path->loops; loop->run && stage->count < MAX_LOOPS; loop++)
            if (loop->suits(task))
                stage->loops[stage->count++] = loop;
}

void make_plan(Plan *plan, const Task *task, const Path *path)
{
    make_stage(&plan->first, task, path);
    plan->buffered = false;
    if (plan->first.count > 0)
        return;

    Task first, second;
    Stage reading;
    split_task(task, &first, &second);
    make_stage(&reading, &first, path);
    make_stage(&plan->second, &second, path);
    /* A stage that only copies gains nothing, unless it gathers strided elements for the other. */
    plan->buffered = (reading.count > 0 && !(is_move(&first) && is_lanes(first.src))) ||
                     (plan->second.count > 0 && !(is_move(&second) && is_lanes(second.dst)));
    if (plan->buffered)
        plan->first = reading;
}

/* How many elements come before the runs are aligned? -1 if they never are. */
static int lead_in(Alignment alignment, Run dst, Run src)
{
    for (int i = 0; i < 8; i++, dst = skip(dst, 1), src = skip(src, 1))
        if (!(alignment & DST_BYTE && dst.bit & 7) && !(alignment & SRC_BYTE && src.bit & 7))
            return i;
    return -1;
}

static void run_stage(const Stage *stage, Run dst, Run src, int64_t count)
{
    int64_t done = 0;
    for (int i = 0; i < stage->count && count - done >= 8; i++) {
        const Loop *loop = stage->loops[i];
        int lead = lead_in(loop->alignment, skip(dst, done), skip(src, done));
        if (lead < 0)
            continue;
        if (lead > 0)
            general_row(&stage->task, skip(dst, done), skip(src, done), lead);
        done += lead;
        done += loop->run(&stage->task, skip(dst, done), skip(src, done), count - done);
    }
    if (done < count)
        general_row(&stage->task, skip(dst, done), skip(src, done), count - done);
}

static void run_buffered(const Plan *plan, Run dst, Run src, int64_t count)
{
    _Alignas(32) uint8_t buffer[BUFFER + 32];
    Run middle = lanes_at(plan->first.task.dst, buffer, sizeof buffer);
    int64_t most = BUFFER * 8 / middle.width;
    /* A short first piece lets all the others start on a byte. */
    int lead = count > most ? lead_in(dst.step & 7 ? DST_BYTE : SRC_BYTE, dst, src) : 0;
    for (int64_t done = 0, n; done < count; done += n) {
        n = done < lead ? lead : smaller(most, count - done);
        run_stage(&plan->first, middle, skip(src, done), n);
        run_stage(&plan->second, skip(dst, done), middle, n);
    }
}

void run_row(const Plan *plan, Run dst, Run src, int64_t count)
{
    if (plan->buffered)
        run_buffered(plan, dst, src, count);
    else
        run_stage(&plan->first, dst, src, count);
}
