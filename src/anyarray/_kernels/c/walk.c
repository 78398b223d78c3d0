/* Visit a job one plane at a time: two of its axes, in whichever way suits their strides. */
#ifdef __linux__
#define _DEFAULT_SOURCE /* for mincore */
#include <sys/mman.h>
#include <unistd.h>
#endif
#include <stdlib.h>

#include "loops/general.h"
#include "rows.h"

enum {
    TINY_JOB = 32,      /* elements; choosing loops would cost more than they save */
    SHORT_ROW = 16,     /* elements; starting such a row costs more than doing it */
    STRIP = 8192,       /* elements of one row that are done before the next row's */
    LONG_ROW = 16384,   /* bytes of `dst`; such a row repays starting twice */
    BYTES_AHEAD = 8192, /* how far a long row prefetches */
    FOLDED_ROWS = 256,  /* so many lanes can be summed in lanes of twice their width */
    TILE_BYTES = 256,   /* of lanes, along the axis on which `src` is dense */
    TILE_LENGTH = 512,  /* elements, along the axis on which `dst` is dense */
    COLUMNS_AHEAD = 8,  /* how far a tile prefetches */
    TILE_PITCH = TILE_BYTES + CACHE_LINE, /* padded, or rows would fight for the same cache sets */
};

typedef struct Walk Walk;

struct Walk {
    const Job *job;
    Axis outer, inner;
    void (*plane)(const Walk *walk, Run dst, Run src);
    Plan row;         /* from `src` to `dst`, or to `scratch` if there is one */
    Plan first_row;   /* starts a fold in `scratch` */
    Plan flush;       /* from `scratch` to `dst` */
    Run lanes;        /* what `scratch` holds */
    uint8_t *scratch;
};

/* Row after row */

static void plane_by_rows(const Walk *walk, Run dst, Run src)
{
    Axis outer = walk->outer, inner = walk->inner;
    for (int64_t i = 0; i < outer.size; i++)
        run_row(&walk->row, moved(dst, i * outer.dst), moved(src, i * outer.src), inner.size);
}

/* For rows that interleave, and so share their cache lines. */
static void plane_by_strips(const Walk *walk, Run dst, Run src)
{
    Axis outer = walk->outer, inner = walk->inner;
    for (int64_t start = 0; start < inner.size; start += STRIP)
        for (int64_t i = 0; i < outer.size; i++)
            run_row(&walk->row, moved(skip(dst, start), i * outer.dst),
                    moved(skip(src, start), i * outer.src), smaller(STRIP, inner.size - start));
}

/* Long rows, in whole cache lines. An ordinary store first reads its line; a stream does not. */

static bool has_long_rows(const Walk *walk)
{
    const Task *task = &walk->job->task;
    return !is_reduction(task) && is_dense(task->dst) &&
           walk->inner.size >= 8 * LONG_ROW / task->dst.width;
}

static bool is_resident(const uint8_t *p)
{
#ifdef __linux__
    unsigned char state;
    uintptr_t page = (uintptr_t)p & ~((uintptr_t)sysconf(_SC_PAGESIZE) - 1);
    return mincore((void *)page, 1, &state) == 0 && state & 1;
#else
    (void)p;
    return false;
#endif
}

/* Streaming loses on fresh pages, which the system leaves in the cache as it zeroes them. */
static bool repays_streaming(const Walk *walk)
{
    const Job *job = walk->job;
    Run row = moved(job->task.dst, walk->outer.size / 2 * walk->outer.dst);
    return job->outgrows_cache && !job->offsets &&
           is_resident(first_byte(skip(row, walk->inner.size / 2)));
}

/* Each row is cut at its first cache line, so that no later store straddles two. */
static void plane_by_lines(const Walk *walk, Run dst, Run src)
{
    Axis outer = walk->outer, inner = walk->inner;
    for (int64_t i = 0; i < outer.size; i++) {
        Run to = moved(dst, i * outer.dst), from = moved(src, i * outer.src);
        uint64_t gap = (0 - 8 * (uint64_t)(uintptr_t)to.base - (uint64_t)to.bit) % (8 * CACHE_LINE);
        int64_t head = (int64_t)gap / to.width;
        run_row(&walk->row, to, from, head);
        run_row(&walk->row, skip(to, head), skip(from, head), inner.size - head);
    }
    if (walk->job->task.flow.streams)
        finish_streaming();
}

/* Folding rows together, in narrow lanes that reach the int64 totals only now and then */

static void plane_by_columns(const Walk *walk, Run dst, Run src)
{
    Axis outer = walk->outer, inner = walk->inner;
    for (int64_t top = 0; top < outer.size; top += FOLDED_ROWS) {
        for (int64_t start = 0; start < inner.size; start += STRIP) {
            int64_t count = smaller(STRIP, inner.size - start);
            for (int64_t i = top; i < smaller(top + FOLDED_ROWS, outer.size); i++)
                run_row(i == top ? &walk->first_row : &walk->row, walk->lanes,
                        moved(skip(src, start), i * outer.src), count);
            run_row(&walk->flush, skip(dst, start), walk->lanes, count);
        }
    }
}

static bool plan_columns(Walk *walk, Task task)
{
    int width = lane_width(task.src.width) * (task.op == SUM ? 2 : 1);
    if (!(walk->scratch = malloc(STRIP / 8 * (size_t)width)))
        return false;
    walk->lanes = lanes_of(width, task.src.kind);
    walk->lanes.base = walk->scratch;
    Task fold = task, flush = task;
    fold.dst = flush.src = walk->lanes;
    make_plan(&walk->row, &fold, walk->job->path);
    make_plan(&walk->flush, &flush, walk->job->path);
    fold.op = CONVERT;
    make_plan(&walk->first_row, &fold, walk->job->path);
    walk->plane = plane_by_columns;
    return true;
}

/* Transposing: read a tile along one axis, turn it band by band, and write along the other */

static int band_pitch_for(int lane_size) { return TILE_LENGTH * lane_size + CACHE_LINE; }

TEMPLATE void prefetch_run(Run run, int64_t count)
{
    int64_t reach = (count - 1) * run.step / 8, end = smaller(magnitude(reach), TILE_BYTES);
    for (int64_t byte = 0; byte < end + CACHE_LINE; byte += CACHE_LINE)
        prefetch(first_byte(run), smaller(reach, 0) + smaller(byte, end));
}

static void transpose_tile(const Walk *walk, Run dst, Run src, int64_t height, int64_t length)
{
    int size = walk->lanes.width / 8;
    int band_pitch = band_pitch_for(size);
    uint8_t *tile = walk->scratch, *band = tile + TILE_LENGTH * TILE_PITCH;

    Run column = src;
    column.step = walk->outer.src;
    for (int64_t j = 0; j < length; j++) {
        /* The processor cannot foresee reads that are so short and so far apart. */
        if (j + COLUMNS_AHEAD < length)
            prefetch_run(moved(column, (j + COLUMNS_AHEAD) * src.step), height);
        run_plan(&walk->row, (Place){tile + j * TILE_PITCH, 0},
                 place_of(moved(column, j * src.step)), height);
    }

    for (int64_t top = 0; top < height; top += BLOCK) {
        for (int64_t j = 0; j < length; j += BLOCK)
            walk->job->path->transpose(band + j * size, band_pitch,
                                       tile + j * TILE_PITCH + top * size, TILE_PITCH, size);
        for (int64_t i = 0; i < smaller(BLOCK, height - top); i++)
            run_plan(&walk->flush, place_of(moved(dst, (top + i) * walk->outer.dst)),
                     (Place){band + i * band_pitch, 0}, length);
    }
}

static void plane_by_tiles(const Walk *walk, Run dst, Run src)
{
    Axis outer = walk->outer, inner = walk->inner;
    int64_t height = TILE_BYTES * 8 / walk->lanes.width;
    for (int64_t i = 0; i < outer.size; i += height)
        for (int64_t j = 0; j < inner.size; j += TILE_LENGTH)
            transpose_tile(walk, moved(skip(dst, j), i * outer.dst),
                           moved(skip(src, j), i * outer.src), smaller(height, outer.size - i),
                           smaller(TILE_LENGTH, inner.size - j));
}

static bool plan_tiles(Walk *walk, Task task)
{
    if (!(walk->scratch = malloc(TILE_LENGTH * TILE_PITCH + BLOCK * band_pitch_for(8))))
        return false;
    Task reading, writing;
    task.src.step = walk->outer.src;
    split_task(&task, &reading, &writing);
    walk->lanes = reading.dst;
    make_plan(&walk->row, &reading, walk->job->path);
    make_plan(&walk->flush, &writing, walk->job->path);
    walk->plane = plane_by_tiles;
    return true;
}

/* Choosing the plane. An indexed axis 0 stays where it is. */

static int first_free_axis(const Job *job) { return job->offsets ? 1 : 0; }

static Axis take_axis(Job *job, int index)
{
    Axis axis = job->axes[index];
    for (job->ndim--; index < job->ndim; index++)
        job->axes[index] = job->axes[index + 1];
    return axis;
}

/* The last axis that is long enough to be a row, or else the last. */
static int row_axis(const Job *job)
{
    for (int i = job->ndim - 1; i >= first_free_axis(job); i--)
        if (job->axes[i].size >= SHORT_ROW)
            return i;
    return job->ndim - 1;
}

/* The last axis along which several rows fold into the same totals, or -1. */
static int folded_axis(const Job *job, Axis row)
{
    for (int i = job->ndim - 1; i >= 0 && row.dst != 0; i--)
        if (job->axes[i].dst == 0 && job->axes[i].size >= 4)
            return i;
    return -1;
}

/* A long axis along which `src` is denser than along a sparse `row`, or -1. */
static int crossing_axis(const Job *job, Axis row)
{
    int best = -1;
    int64_t densest = magnitude(row.src);
    if (densest <= larger(32, job->task.src.width) || row.size < SHORT_ROW)
        return -1;
    for (int i = first_free_axis(job); i < job->ndim; i++) {
        Axis axis = job->axes[i];
        if (axis.size >= SHORT_ROW && axis.src != 0 && magnitude(axis.src) < densest) {
            densest = magnitude(axis.src);
            best = i;
        }
    }
    return best;
}

/* Takes the plane's axes out of `job`. */
static void plan_walk(Walk *walk, Job *job)
{
    Task *task = &job->task;
    const Path *path = element_count(job) < TINY_JOB ? &general_path : job->path;
    bool plain = path == &general_path;
    int inner = plain ? job->ndim - 1 : row_axis(job);
    walk->job = job;
    walk->scratch = NULL;
    walk->inner = take_axis(job, inner);
    task->dst.step = walk->inner.dst;
    task->src.step = walk->inner.src;

    int special = plain ? -1 : (is_reduction(task) ? folded_axis : crossing_axis)(job, walk->inner);
    walk->outer = take_axis(job, special < 0 ? job->ndim - 1 : special);
    if (special >= 0 && (is_reduction(task) ? plan_columns : plan_tiles)(walk, *task))
        return;
    bool interleaved = magnitude(walk->outer.src) < magnitude(walk->inner.src) ||
                       magnitude(walk->outer.dst) < magnitude(walk->inner.dst);
    walk->plane = interleaved && walk->outer.size > 1 ? plane_by_strips : plane_by_rows;
    if (walk->plane == plane_by_rows && has_long_rows(walk)) {
        walk->plane = plane_by_lines;
        task->flow = (Flow){BYTES_AHEAD, repays_streaming(walk)};
    }
    make_plan(&walk->row, task, path);
}

static void visit_planes(const Walk *walk, int index, Run dst, Run src)
{
    const Job *job = walk->job;
    if (index == job->ndim) {
        walk->plane(walk, dst, src);
        return;
    }
    Axis axis = job->axes[index];
    for (int64_t i = 0; i < axis.size; i++) {
        int64_t offset = index == 0 && job->offsets ? job->offsets[i] : 0;
        visit_planes(walk, index + 1, moved(dst, i * axis.dst + (job->scatters ? offset : 0)),
                     moved(src, i * axis.src + (job->scatters ? 0 : offset)));
    }
}

void walk_job(Job *job)
{
    if (picks_elements(job)) {
        pick_elements(job);
        return;
    }
    if (job->scatters && element_count(job) == job->axes[0].size) {
        scatter_elements(job);
        return;
    }
    Walk walk;
    plan_walk(&walk, job);
    visit_planes(&walk, 0, job->task.dst, job->task.src);
    free(walk.scratch);
}
