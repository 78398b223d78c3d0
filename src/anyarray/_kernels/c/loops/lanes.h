/* Loops over plain arrays, which compilers vectorise well. Each path compiles its own. */
#ifndef ANYARRAY_LANES_H
#define ANYARRAY_LANES_H

#include "general.h"
#include "paths.h"

/* With constant arguments, each of these is one typed load or store at any address. */

#define LOAD_AS(type) \
    { type x; memcpy(&x, p + i * (int64_t)sizeof x, sizeof x); return (int64_t)x; }
#define STORE_AS(type) \
    { type x = (type)value; memcpy(p + i * (int64_t)sizeof x, &x, sizeof x); return; }

TEMPLATE int64_t load_lane(const uint8_t *p, int64_t i, int width, Kind kind)
{
    switch (kind == SIGNED ? -width : width) {
    case -8: LOAD_AS(int8_t)
    case 8: LOAD_AS(uint8_t)
    case -16: LOAD_AS(int16_t)
    case 16: LOAD_AS(uint16_t)
    case -32: LOAD_AS(int32_t)
    case 32: LOAD_AS(uint32_t)
    default: LOAD_AS(int64_t)
    }
}

TEMPLATE void store_lane(uint8_t *p, int64_t i, int width, Kind kind, int64_t value)
{
    switch (kind == FLOATING ? -width : width) {
    case 8: STORE_AS(uint8_t)
    case 16: STORE_AS(uint16_t)
    case 32: STORE_AS(uint32_t)
    case 64: STORE_AS(uint64_t)
    case -32: STORE_AS(float)
    default: STORE_AS(double)
    }
}

/* Calls `loop(..., width, kind)` with constants for a run of integer lanes of up to 32 bits. */
#define FOR_INTEGER_LANES(run, loop, ...)                       \
    switch ((run).kind == SIGNED ? -(run).width : (run).width) { \
    case -8: loop(__VA_ARGS__, 8, SIGNED); break;               \
    case 8: loop(__VA_ARGS__, 8, UNSIGNED); break;              \
    case -16: loop(__VA_ARGS__, 16, SIGNED); break;             \
    case 16: loop(__VA_ARGS__, 16, UNSIGNED); break;            \
    case -32: loop(__VA_ARGS__, 32, SIGNED); break;             \
    default: loop(__VA_ARGS__, 32, UNSIGNED);                   \
    }

static inline bool is_integer_lanes(Run run)
{
    return is_lanes(run) && run.kind != FLOATING && run.width <= 32;
}

/* Casting */

static inline bool casts(const Task *task)
{
    return task->op == CONVERT && is_integer_lanes(task->src) && is_lanes(task->dst);
}

TEMPLATE void cast_as(uint8_t *restrict out, const uint8_t *restrict in, int64_t count,
                      int out_width, Kind out_kind, int width, Kind kind)
{
    for (int64_t i = 0; i < count; i++)
        store_lane(out, i, out_width, out_kind, load_lane(in, i, width, kind));
}

TEMPLATE void cast_from(Run dst, const uint8_t *in, int64_t count, int width, Kind kind)
{
    uint8_t *out = first_byte(dst);
    switch (dst.kind == FLOATING ? -dst.width : dst.width) {
    case 8: cast_as(out, in, count, 8, UNSIGNED, width, kind); break;
    case 16: cast_as(out, in, count, 16, UNSIGNED, width, kind); break;
    case 32: cast_as(out, in, count, 32, UNSIGNED, width, kind); break;
    case 64: cast_as(out, in, count, 64, UNSIGNED, width, kind); break;
    case -32: cast_as(out, in, count, 32, FLOATING, width, kind); break;
    default: cast_as(out, in, count, 64, FLOATING, width, kind);
    }
}

TEMPLATE int64_t cast_lanes(Run dst, Run src, int64_t count)
{
    FOR_INTEGER_LANES(src, cast_from, dst, first_byte(src), count)
    return count;
}

/* Folding a row into one total, or into a row of them */

static inline bool folds(const Task *task)
{
    return is_reduction(task) && task->op < SET_BITS && is_integer_lanes(task->src) &&
           (task->dst.step == 0 || is_lanes(task->dst));
}

/* A compiler vectorises these only if the running result is as narrow as it can be. */
#define FOLD_AS(type)                                                             \
    {                                                                             \
        type result = op == SUM ? 0 : (type)load_lane(in, 0, width, kind);        \
        for (int64_t i = 0; i < count; i++) {                                     \
            type x = (type)load_lane(in, i, width, kind);                         \
            result = op == SUM       ? (type)(result + x)                         \
                     : op == MINIMUM ? (x < result ? x : result)                  \
                                     : (x > result ? x : result);                 \
        }                                                                         \
        return result;                                                            \
    }

enum { FOLDED_LANES = 1 << 15 }; /* so many 16-bit lanes can be summed in an int32 */

TEMPLATE int64_t fold_block(const uint8_t *in, int64_t count, Operation op, int width, Kind kind)
{
    if (op == SUM && width == 32)
        FOLD_AS(int64_t)
    switch (op == SUM ? -32 : kind == SIGNED ? -width : width) {
    case -8: FOLD_AS(int8_t)
    case 8: FOLD_AS(uint8_t)
    case -16: FOLD_AS(int16_t)
    case 16: FOLD_AS(uint16_t)
    case -32: FOLD_AS(int32_t)
    default: FOLD_AS(uint32_t)
    }
}

TEMPLATE void fold_across(uint8_t *restrict out, const uint8_t *restrict in, int64_t count,
                          Operation op, int out_width, int width, Kind kind)
{
    for (int64_t i = 0; i < count; i++) {
        int64_t before = load_lane(out, i, out_width, kind);
        store_lane(out, i, out_width, kind, fold(op, before, load_lane(in, i, width, kind)));
    }
}

TEMPLATE void fold_from(Run dst, const uint8_t *in, int64_t count, Operation op, int width,
                        Kind kind)
{
    uint8_t *out = first_byte(dst);
    if (dst.step == 0) {
        int64_t *total = (int64_t *)out;
        for (int64_t done = 0; done < count; done += FOLDED_LANES) {
            int64_t n = smaller(FOLDED_LANES, count - done);
            *total = fold(op, *total, fold_block(in + done * (width / 8), n, op, width, kind));
        }
    } else if (dst.width == 64) {
        fold_across(out, in, count, op, 64, width, kind);
    } else { /* the partial results of `plane_by_columns` */
        fold_across(out, in, count, op, op == SUM ? 2 * width : width, width, kind);
    }
}

TEMPLATE int64_t fold_lanes(Operation op, Run dst, Run src, int64_t count)
{
    const uint8_t *in = first_byte(src);
    switch (op) {
    case SUM: FOR_INTEGER_LANES(src, fold_from, dst, in, count, SUM) break;
    case MINIMUM: FOR_INTEGER_LANES(src, fold_from, dst, in, count, MINIMUM) break;
    default: FOR_INTEGER_LANES(src, fold_from, dst, in, count, MAXIMUM)
    }
    return count;
}

/* ORing bits, a word at a time whatever the lanes' width */

static inline bool gathers_bits(const Task *task)
{
    return task->op >= SET_BITS && is_lanes(task->src);
}

/* It reads backwards, so that what a conversion will read first is left in the cache. */
TEMPLATE uint64_t gather_lines(const uint8_t *in, int64_t lines, Operation op)
{
    enum { WORDS = CACHE_LINE / 8, AHEAD = 1024 };
    uint64_t words[WORDS] = {0}, all = 0;
    for (int64_t line = lines - 1; line >= 0; line--) {
        for (int stream = 0; stream < STREAMS; stream++) {
            const uint8_t *p = in + (stream * lines + line) * CACHE_LINE;
            prefetch(p, -AHEAD);
            for (int i = 0; i < WORDS; i++)
                words[i] = (uint64_t)fold(op, (int64_t)words[i], load_lane(p, i, 64, SIGNED));
        }
    }
    for (int i = 0; i < WORDS; i++)
        all |= words[i];
    return all;
}

TEMPLATE int64_t gather_bits(const Task *task, Place to, Place from, int64_t count)
{
    int width = task->src.width, per_round = STREAMS * CACHE_LINE * 8 / width;
    int64_t lines = count / per_round, *total = (int64_t *)byte_at(to);
    uint64_t all = task->op == SET_BITS ? gather_lines(byte_at(from), lines, SET_BITS)
                                        : gather_lines(byte_at(from), lines, CHANGED_BITS);
    for (int half = 32; half >= width; half /= 2)
        all = (all | all >> half) & low_bits(half);
    bool is_negative = task->op == SET_BITS && task->src.kind == SIGNED && all >> (width - 1);
    *total |= (int64_t)(is_negative ? all | ~low_bits(width) : all);
    return lines * per_round;
}

#endif
