#include "general.h"

#include <math.h>

#include "steps.h"

enum { CHUNK = 256 }; /* elements */

/* Reading */

TEMPLATE void read_ordered(uint64_t *restrict values, Run src, int64_t count, bool big)
{
    /* A whole word can be loaded unless it would pass the run's highest byte. */
    int64_t top = src.bit + larger(0, (count - 1) * src.step) + src.width;
    int64_t limit = src.width <= 57 || (src.bit | src.step) % 8 == 0 ? top - 64 : INT64_MIN;
    uint64_t mask = low_bits(src.width);
    uint64_t sign = src.kind == SIGNED ? (uint64_t)1 << (src.width - 1) : 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t bit = src.bit + i * src.step;
        uint64_t code;
        if (bit <= limit) {
            uint64_t word = load_word(src.base + (bit >> 3), big);
            code = big ? word << (bit & 7) >> (64 - src.width) : word >> (bit & 7) & mask;
        } else {
            code = read_bits(src.base, bit, src.width, big);
        }
        values[i] = (code ^ sign) - sign;
    }
}

static void read_run(uint64_t *values, Run src, int64_t count)
{
    if (src.big)
        read_ordered(values, src, count, true);
    else
        read_ordered(values, src, count, false);
}

/* Writing */

TEMPLATE void write_bytes(Run dst, const uint64_t *values, int64_t count, int size)
{
    uint8_t *p = first_byte(dst);
    for (int64_t i = 0; i < count; i++)
        store_bytes(p + i * (dst.step / 8), size, dst.big, values[i]);
}

/* Adjacent elements of up to 32 bits collect in a word, so that a byte is written only once. */
TEMPLATE void write_stream(Run dst, const uint64_t *values, int64_t count, bool big)
{
    uint8_t *p = first_byte(dst);
    int foreign = (int)(dst.bit & 7); /* bits at the start of `word` that are not ours to write */
    int have = foreign;               /* bits waiting at the low end of `word` */
    uint64_t word = 0, mask = low_bits(dst.width);
    for (int64_t i = 0; i < count; i++) {
        word = big ? word << dst.width | (values[i] & mask) : word | (values[i] & mask) << have;
        have += dst.width;
        if (have >= 32) {
            have -= 32;
            if (foreign)
                write_bits(p, foreign, 32 - foreign, big, word >> (big ? have : foreign));
            else
                store_bytes(p, 4, big, big ? word >> have : word);
            word = big ? word : word >> 32;
            foreign = 0;
            p += 4;
        }
    }
    write_bits(p, foreign, have - foreign, big, big ? word : word >> foreign);
}

static void write_run(Run dst, const uint64_t *values, int64_t count)
{
    switch ((dst.bit | dst.step) % 8 == 0 ? dst.width : 0) {
    case 8: write_bytes(dst, values, count, 1); return;
    case 16: write_bytes(dst, values, count, 2); return;
    case 32: write_bytes(dst, values, count, 4); return;
    case 64: write_bytes(dst, values, count, 8); return;
    }
    if (dst.step != dst.width || dst.width > 32) {
        for (int64_t i = 0; i < count; i++)
            write_bits(dst.base, dst.bit + i * dst.step, dst.width, dst.big, values[i]);
    } else if (dst.big) {
        write_stream(dst, values, count, true);
    } else {
        write_stream(dst, values, count, false);
    }
}

/* Mapping */

static inline double float_from_bits(uint64_t bits, int width)
{
    union { uint32_t bits; float value; } narrow = {(uint32_t)bits};
    union { uint64_t bits; double value; } wide = {bits};
    return width == 32 ? narrow.value : wide.value;
}

static inline uint64_t bits_of_float(float value)
{
    return (union { float value; uint32_t bits; }){value}.bits;
}

static inline uint64_t bits_of_double(double value)
{
    return (union { double value; uint64_t bits; }){value}.bits;
}

/* Half to even. Adding 2**52 leaves no room for a fraction; `rint` would be a library call. */
static inline double round_even(double x)
{
    double shift = copysign(0x1p52, x), shifted = x + shift;
    return fabs(x) < 0x1p52 ? shifted - shift : x;
}

/* The product is formed in the source's precision. */
static inline double scaled_value(const Task *task, uint64_t bits)
{
    double x = float_from_bits(bits, task->src.width);
    return task->src.width == 32 ? (float)((float)x * (float)task->scale) : x * task->scale;
}

static void quantize_values(const Task *task, uint64_t *restrict values, int64_t count)
{
    bool is_signed = task->dst.kind == SIGNED;
    uint64_t most = low_bits(task->code_width) >> is_signed;
    double above = most ? 2.0 * (double)(most / 2 + 1) : 1; /* a power of two, so exact */
    double least = is_signed ? -above : 0;
    for (int64_t i = 0; i < count; i++) {
        double x = scaled_value(task, values[i]);
        x = round_even(x == x ? x : 0);
        x = x > least ? x : least;
        values[i] = x >= above ? most : x < 0x1p63 ? (uint64_t)(int64_t)x : (uint64_t)x;
    }
}

static void convert_values(Run dst, Run src, uint64_t *restrict values, int64_t count)
{
    bool narrow = dst.width == 32;
    if (src.kind == FLOATING && dst.kind != FLOATING) {
        for (int64_t i = 0; i < count; i++) {
            double x = float_from_bits(values[i], src.width);
            values[i] = fabs(x) < 0x1p63 ? (uint64_t)(int64_t)x : 0;
        }
    } else if (src.kind == FLOATING && dst.width != src.width) {
        for (int64_t i = 0; i < count; i++) {
            double x = float_from_bits(values[i], src.width);
            values[i] = narrow ? bits_of_float((float)x) : bits_of_double(x);
        }
    } else if (dst.kind == FLOATING && src.kind == UNSIGNED && src.width == 64) {
        for (int64_t i = 0; i < count; i++) {
            uint64_t x = values[i];
            values[i] = narrow ? bits_of_float((float)x) : bits_of_double((double)x);
        }
    } else if (dst.kind == FLOATING && src.kind != FLOATING) {
        for (int64_t i = 0; i < count; i++) {
            int64_t x = (int64_t)values[i];
            values[i] = narrow ? bits_of_float((float)x) : bits_of_double((double)x);
        }
    }
}

static void map_values(const Task *task, uint64_t *values, int64_t count)
{
    if (task->op == CONVERT) {
        convert_values(task->dst, task->src, values, count);
    } else if (task->op == QUANTIZE) {
        quantize_values(task, values, count);
    } else if (task->op == ENCODE) {
        for (int64_t i = 0; i < count; i++)
            values[i] = search_steps(task->steps, task->code_width, scaled_value(task, values[i]));
    } else if (task->op == SHORTEN) {
        for (int64_t i = 0; i < count; i++)
            values[i] = nearest_bfloat16(scaled_value(task, values[i]), task->src.width);
    } else if (task->op == TRANSLATE) {
        for (int64_t i = 0; i < count; i++)
            values[i] = task->table->entries[values[i]];
    }
}

/* Rows */

TEMPLATE void fold_values(Operation op, int64_t *totals, int64_t step, const uint64_t *values,
                          int64_t count)
{
    if (step == 0) {
        int64_t total = *totals;
        for (int64_t i = 0; i < count; i++)
            total = fold(op, total, (int64_t)values[i]);
        *totals = total;
    } else {
        for (int64_t i = 0; i < count; i++)
            totals[i * step] = fold(op, totals[i * step], (int64_t)values[i]);
    }
}

/* `dst` is the caller's aligned int64s, or a row of narrower partial results. */
static void fold_run(Operation op, Run dst, const uint64_t *values, int64_t count)
{
    uint64_t widened[CHUNK];
    bool narrow = dst.width < 64;
    int64_t *totals = narrow ? (int64_t *)widened : (int64_t *)first_byte(dst);
    int64_t step = narrow ? 1 : dst.step / 64;
    if (narrow)
        read_run(widened, dst, count);
    switch (op) {
    case SUM: fold_values(SUM, totals, step, values, count); break;
    case MINIMUM: fold_values(MINIMUM, totals, step, values, count); break;
    case MAXIMUM: fold_values(MAXIMUM, totals, step, values, count); break;
    default: fold_values(op, totals, step, values, count);
    }
    if (narrow)
        write_run(dst, widened, count);
}

void general_row(const Task *task, Run dst, Run src, int64_t count)
{
    uint64_t values[CHUNK];
    for (int64_t done = 0; done < count; done += CHUNK) {
        int64_t n = smaller(CHUNK, count - done);
        read_run(values, skip(src, done), n);
        if (is_reduction(task)) {
            fold_run(task->op, skip(dst, done), values, n);
        } else {
            map_values(task, values, n);
            write_run(skip(dst, done), values, n);
        }
    }
}

void scatter_elements(const Job *job)
{
    uint64_t values[CHUNK];
    Run dst = job->task.dst, src = job->task.src;
    Axis axis = job->axes[0];
    src.step = axis.src;
    for (int64_t done = 0; done < axis.size; done += CHUNK) {
        int64_t n = smaller(CHUNK, axis.size - done);
        const int64_t *offsets = job->offsets + done;
        for (int64_t i = 0; i < n; i++) /* so that the cache misses overlap */
            prefetch(first_byte(dst), offsets[i] >> 3);
        read_run(values, skip(src, done), n);
        for (int64_t i = 0; i < n; i++)
            write_bits(dst.base, dst.bit + offsets[i], dst.width, dst.big, values[i]);
    }
}
