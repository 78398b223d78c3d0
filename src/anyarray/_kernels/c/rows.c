#include "rows.h"

#include "loops/general.h"

enum {
    BUFFER = 4096,        /* bytes of lanes between two stages */
    MIRROR = 2048,        /* bytes that are reversed at once */
    MIRROR_MARGIN = 64,   /* bytes after those, into which a vector load may reach */
    SHORT_MIRROR = 32768, /* bytes; while so short a row is reversed, the next is prefetched */
};

void split_task(const Task *task, Task *first, Task *second)
{
    Run dst = task->dst, src = task->src;
    bool maps_early = src.kind == FLOATING || (task->op == CONVERT && dst.width < src.width) ||
                      (task->op == TRANSLATE && dst.width <= 8);
    *first = *second = *task;
    Run middle = maps_early ? dst : src;
    first->dst = second->src = lanes_of(middle.width, middle.kind);
    first->flow.streams = false; /* The lanes between them belong in the cache. */
    second->flow.ahead = 0;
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

static void plan_stages(Plan *plan, const Task *task, const Path *path)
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
    /* The buffer is worth having only if a fast loop does more than copy it. */
    plan->buffered = (reading.count > 0 && !(is_move(&first) && is_lanes(first.src))) ||
                     (plan->second.count > 0 && !(is_move(&second) && is_lanes(second.dst)));
    if (plan->buffered)
        plan->first = reading;
}

/* Integers that run backwards are integers of the other bit order that run forwards, once their
 * bytes are reversed. So every fast loop serves a reversed row too. */
void make_plan(Plan *plan, const Task *task, const Path *path)
{
    Run src = task->src;
    plan->mirror = NULL;
    if (src.kind != FLOATING && -32 <= src.step && src.step < 0) {
        Task forwards = *task;
        forwards.src.step = -src.step;
        forwards.src.big = !src.big;
        forwards.src.readable = MIRROR + MIRROR_MARGIN;
        forwards.flow.ahead = 0;
        plan_stages(plan, &forwards, path);
        plan->mirror = plan->buffered || plan->first.count > 0 ? path : NULL;
    }
    if (!plan->mirror)
        plan_stages(plan, task, path);
}

static Place advanced(Place place, int64_t bits) { return (Place){place.base, place.bit + bits}; }

/* How many elements come before the rows are aligned? -1 if they never are. */
static int lead_in(const Task *task, Alignment alignment, int64_t to, int64_t from)
{
    for (int i = 0; i < 8; i++, to += task->dst.step, from += task->src.step)
        if (!(alignment & DST_BYTE && to & 7) && !(alignment & SRC_BYTE && from & 7))
            return i;
    return -1;
}

static int64_t run_general(const Task *task, Place to, Place from, int64_t count)
{
    general_row(task, run_at(task->dst, to), run_at(task->src, from), count);
    return count;
}

static void run_stage(const Stage *stage, Place to, Place from, int64_t count)
{
    const Task *task = &stage->task;
    for (int i = 0; i < stage->count && count >= 8;) {
        const Loop *loop = stage->loops[i];
        int lead = lead_in(task, loop->alignment, to.bit, from.bit);
        int64_t done = 0;
        if (lead > 0) {
            done = run_general(task, to, from, lead);
        } else {
            done = lead == 0 ? loop->run(task, to, from, count) : 0;
            i++;
        }
        to = advanced(to, done * task->dst.step);
        from = advanced(from, done * task->src.step);
        count -= done;
    }
    if (count > 0)
        run_general(task, to, from, count);
}

static void run_buffered(const Plan *plan, Place to, Place from, int64_t count)
{
    uint8_t buffer[BUFFER + CACHE_LINE];
    const Task *first = &plan->first.task, *second = &plan->second.task;
    Place middle = {buffer + (CACHE_LINE - (uintptr_t)buffer % CACHE_LINE), 0};
    int64_t most = BUFFER * 8 / first->dst.width;
    /* A short first piece lets all the others start on a byte. */
    int lead = second->dst.step & 7 ? lead_in(second, DST_BYTE, to.bit, 0)
                                    : lead_in(first, SRC_BYTE, 0, from.bit);
    for (int64_t done = 0, n; done < count; done += n) {
        n = done < lead && count > most ? lead : smaller(most, count - done);
        run_stage(&plan->first, middle, advanced(from, done * first->src.step), n);
        run_stage(&plan->second, advanced(to, done * second->dst.step), middle, n);
    }
}

static void run_stages(const Plan *plan, Place to, Place from, int64_t count)
{
    if (plan->buffered)
        run_buffered(plan, to, from, count);
    else
        run_stage(&plan->first, to, from, count);
}

static void run_mirrored(const Plan *plan, Place to, Place from, int64_t count)
{
    uint8_t buffer[MIRROR + MIRROR_MARGIN];
    Run src = plan->first.task.src;
    int64_t dst_step = (plan->buffered ? &plan->second : &plan->first)->task.dst.step;
    int64_t most = 8 * MIRROR / src.step / 128 * 128; /* pieces are aligned alike */
    int64_t length = count * src.step / 8;
    Flow flow = {.ahead = length > SHORT_MIRROR ? -2 * MIRROR : (int)length};
    for (int64_t start = 0; start < count; start += most) {
        int64_t n = smaller(most, count - start), first = from.bit - start * src.step;
        int64_t low = (first - (n - 1) * src.step) >> 3, top = first + src.width;
        int64_t size = ((top + 7) >> 3) - low;
        read_ahead(from.base + low, (int)size, flow);
        plan->mirror->reverse(buffer, from.base + low, size);
        run_stages(plan, advanced(to, start * dst_step), (Place){buffer, -top & 7}, n);
    }
}

void run_plan(const Plan *plan, Place to, Place from, int64_t count)
{
    if (plan->mirror)
        run_mirrored(plan, to, from, count);
    else
        run_stages(plan, to, from, count);
}
