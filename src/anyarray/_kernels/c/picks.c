/* Gather single elements, as `x[:, index]` does: into lanes, which a fast loop then packs. */
#include "rows.h"

enum { PICKS = 2048 }; /* elements; their offsets and their lanes stay in the nearest cache */

typedef struct {
    const Job *job;
    Plan packing;
    int64_t columns, rows;   /* that are done at once; rows lie along the job's last axis */
    int64_t offsets[PICKS];  /* of those elements, in bits from the first row */
    int64_t lowest, highest; /* of the offsets */
    uint8_t lanes[PICKS * 8];
} Picker;

/* A lane's spare bits are left as they come, since packing drops them. */
TEMPLATE void pick_as(uint8_t *out, Run src, const int64_t *offsets, int64_t count, int size,
                      bool big)
{
    int64_t limit = src.width <= 57 ? 8 * src.readable - 64 : INT64_MIN; /* for loading a word */
    for (int64_t i = 0; i < count; i++) {
        int64_t bit = src.bit + offsets[i];
        uint64_t code;
        if (bit <= limit || (bit % 8 == 0 && src.width == 64)) {
            uint64_t word = load_word(src.base + (bit >> 3), big);
            code = word >> (big ? 64 - src.width - (bit & 7) : bit & 7);
        } else {
            code = read_bits(src.base, bit, src.width, big);
        }
        store_bytes(out + i * size, size, false, code);
    }
}

TEMPLATE void pick_ordered(uint8_t *out, Run src, const int64_t *offsets, int64_t count, bool big)
{
    switch (lane_width(src.width)) {
    case 8: pick_as(out, src, offsets, count, 1, big); break;
    case 16: pick_as(out, src, offsets, count, 2, big); break;
    case 32: pick_as(out, src, offsets, count, 4, big); break;
    default: pick_as(out, src, offsets, count, 8, big);
    }
}

static void pick(Picker *picker, Run dst, Run src, int64_t count)
{
    const Path *path = picker->job->path;
    bool is_near = larger(picker->highest, -picker->lowest) < INT32_MAX - 8;
    bool has_margin = src.bit + picker->highest + 32 <= 8 * src.readable;
    int64_t done = 0;
    if (path->pick && src.width <= 25 && is_near && has_margin)
        done = path->pick(picker->lanes, src, picker->offsets, count);
    uint8_t *out = picker->lanes + done * lane_width(src.width) / 8;
    IN_BOTH_ORDERS(src, pick_ordered, out, src, picker->offsets + done, count - done);
    run_plan(&picker->packing, place_of(dst), (Place){picker->lanes, 0}, count);
}

static void pick_rows(Picker *picker, int index, Run dst, Run src)
{
    Axis axis = picker->job->axes[index];
    bool is_last = index == picker->job->ndim - 1;
    for (int64_t i = 0; i < axis.size; i += is_last ? picker->rows : 1) {
        Run to = moved(dst, i * axis.dst), from = moved(src, i * axis.src);
        if (is_last)
            pick(picker, to, from, smaller(picker->rows, axis.size - i) * picker->columns);
        else
            pick_rows(picker, index + 1, to, from);
    }
}

static void list_offsets(Picker *picker, const int64_t *columns, int64_t pitch)
{
    int64_t *next = picker->offsets, lowest = INT64_MAX, highest = INT64_MIN;
    for (int64_t row = 0; row < picker->rows; row++) {
        for (int64_t i = 0; i < picker->columns; i++, next++) {
            *next = row * pitch + columns[i];
            lowest = smaller(lowest, *next);
            highest = larger(highest, *next);
        }
    }
    picker->lowest = lowest;
    picker->highest = highest;
}

void pick_elements(const Job *job)
{
    Axis indexed = job->axes[0], last = job->axes[job->ndim - 1];
    Task packing = job->task;
    packing.dst.step = indexed.dst;
    packing.src = lanes_of(packing.src.width, UNSIGNED);

    Picker picker;
    picker.job = job;
    make_plan(&picker.packing, &packing, job->path);
    /* Short rows that adjoin in `dst` are done as one, in eights so as to fill whole bytes. */
    bool adjoin = last.size > 1 && last.dst == indexed.size * indexed.dst;
    picker.rows = adjoin ? smaller(last.size, larger(1, PICKS / indexed.size / 8 * 8)) : 1;
    for (int64_t done = 0; done < indexed.size; done += PICKS) {
        picker.columns = smaller(PICKS, indexed.size - done);
        list_offsets(&picker, job->offsets + done, last.src);
        pick_rows(&picker, 1, moved(job->task.dst, done * indexed.dst), job->task.src);
    }
}
