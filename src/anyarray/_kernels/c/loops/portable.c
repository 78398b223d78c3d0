/* Fast loops in plain C, shaped so that a compiler can vectorise them for any processor. */
#include "lanes.h"
#include "steps.h"

static const uint64_t ONES = 0x0101010101010101;

/* 1 in each byte that is not 0. */
static inline uint64_t nonzero_bytes(uint64_t word)
{
    return (((word & 0x7F * ONES) + 0x7F * ONES) | word) >> 7 & ONES;
}

/* Fills: 8 elements are a whole number of bytes, which then repeat. */

static bool fills(const Task *task)
{
    return !is_reduction(task) && task->src.step == 0 && is_dense(task->dst);
}

static int64_t fill_portable(const Task *task, Place to, Place from, int64_t count)
{
    Run dst = run_at(task->dst, to), src = run_at(task->src, from);
    enum { PATTERN = 8192 }; /* bytes; stays in the cache while it is copied */
    uint8_t *out = first_byte(dst);
    int64_t size = count / 8 * dst.width, period = dst.width;
    if (size == 0)
        return 0;
    general_row(task, dst, src, 8);
    if (memcmp(out, out + 1, (size_t)period - 1) == 0) {
        memset(out, *out, (size_t)size);
    } else {
        for (int64_t done = period; done < size; done += period) {
            period = done <= PATTERN ? done : period;
            memcpy(out + done, out, (size_t)smaller(period, size - done));
        }
    }
    return count / 8 * 8;
}

/* Copies: a dense row is one stream of bits, whatever its elements are. */

static bool copies(const Task *task)
{
    return is_move(task) && is_dense(task->dst) && is_dense(task->src) &&
           task->dst.big == task->src.big;
}

TEMPLATE void shift_words(uint8_t *restrict out, const uint8_t *restrict in, int64_t words,
                          int phase, bool big)
{
    /* The two loads agree wherever they overlap. */
    for (int64_t i = 0; i < words; i++) {
        uint64_t here = load_word(in + 8 * i, big), next = load_word(in + 8 * i + 1, big);
        here = big ? here << phase | next >> (8 - phase) : here >> phase | next << (8 - phase);
        store_bytes(out + 8 * i, 8, big, here);
    }
}

static void copy_few_bits(Run dst, Run src, int64_t from, int64_t to)
{
    int width = (int)(to - from);
    if (width > 0)
        write_bits(dst.base, dst.bit + from, width, dst.big,
                   read_bits(src.base, src.bit + from, width, src.big));
}

static int64_t copy_portable(const Task *task, Place to, Place from, int64_t count)
{
    Run dst = run_at(task->dst, to), src = run_at(task->src, from);
    int64_t bits = count * src.width, head = smaller(bits, -dst.bit & 7);
    uint8_t *out = first_byte(moved(dst, head));
    const uint8_t *in = first_byte(moved(src, head));
    int phase = (int)((src.bit + head) & 7);
    int64_t size = phase ? (bits - head) / 64 * 8 : (bits - head) / 8;
    copy_few_bits(dst, src, 0, head);
    if (phase == 0)
        memcpy(out, in, (size_t)size);
    else if (src.big)
        shift_words(out, in, size / 8, phase, true);
    else
        shift_words(out, in, size / 8, phase, false);
    copy_few_bits(dst, src, head + 8 * size, bits);
    return count;
}

/* Unpacking */

static bool unpacks(const Task *task)
{
    Task reverse = {.op = task->op, .dst = task->src, .src = task->dst};
    return packs(&reverse);
}

/* Copy a byte into each of a word's bytes, and keep a different bit of it in each. */
TEMPLATE int64_t unpack_bits(uint8_t *restrict out, Run src, int64_t count, bool big)
{
    const uint8_t *restrict in = first_byte(src);
    uint64_t masks = big ? 0x0102040810204080 : 0x8040201008040201;
    uint64_t one = src.kind == SIGNED ? 0xFF : 1;
    for (int64_t i = 0; i < count / 8; i++)
        store_bytes(out + 8 * i, 8, false, nonzero_bytes(in[i] * ONES & masks) * one);
    return count / 8 * 8;
}

TEMPLATE int64_t unpack_subbyte(uint8_t *restrict out, Run src, int64_t count, int width, bool big)
{
    const uint8_t *restrict in = first_byte(src);
    const int per_byte = 8 / width;
    uint8_t sign = (uint8_t)sign_bit(src), mask = (uint8_t)low_bits(width);
    for (int64_t i = 0; i < count / per_byte; i++) {
        for (int j = 0; j < per_byte; j++) {
            uint8_t code = (uint8_t)(in[i] >> width * (big ? per_byte - 1 - j : j)) & mask;
            out[i * per_byte + j] = (uint8_t)((code ^ sign) - sign);
        }
    }
    return count / per_byte * per_byte;
}

TEMPLATE int64_t unpack_as(Run dst, Run src, int64_t count, int width, bool big)
{
    if (width == 1)
        return unpack_bits(first_byte(dst), src, count, big);
    if (width < 8)
        return unpack_subbyte(first_byte(dst), src, count, width, big);
    uint8_t *restrict out = first_byte(dst);
    const uint8_t *restrict in = first_byte(src);
    const int per_word = 64 / lane_width(width); /* these fill a whole number of bytes */
    int64_t done = 8 * readable_groups(src, count, width + 8);
    /* All the lanes of a word get their sign at once: the product copies each sign bit upwards. */
    uint64_t signs = sign_bit(src) * (UINT64_MAX / low_bits(lane_width(width)));
    uint64_t extension = low_bits(lane_width(width) - width + 1);
    for (int64_t i = 0; i < done / per_word; i++) {
        uint64_t word = load_word(in + i * (per_word * width / 8), big), lanes = 0;
        for (int j = 0; j < per_word; j++)
            lanes |= (word >> (big ? 64 - width * (j + 1) : width * j) & low_bits(width))
                     << j * lane_width(width);
        store_bytes(out + 8 * i, 8, false, lanes | (lanes & signs) * extension);
    }
    return done;
}

/* Returns `loop(..., width, big)` with constants, for each format that `packs` accepts. */
#define FOR_PACKED_FORMATS(run, loop, ...)                      \
    switch ((run).width) {                                      \
    case 10: return IN_BOTH_ORDERS(run, loop, __VA_ARGS__, 10); \
    case 12: return IN_BOTH_ORDERS(run, loop, __VA_ARGS__, 12); \
    case 24: return IN_BOTH_ORDERS(run, loop, __VA_ARGS__, 24); \
    case 16: return loop(__VA_ARGS__, 16, true);                \
    case 32: return loop(__VA_ARGS__, 32, true);                \
    default: FOR_SUBBYTE_FORMATS(run, loop, __VA_ARGS__)        \
    }

static int64_t unpack_portable(const Task *task, Place to, Place from, int64_t count)
{
    Run dst = run_at(task->dst, to), src = run_at(task->src, from);
    FOR_PACKED_FORMATS(src, unpack_as, dst, src, count)
}

/* Packing */

TEMPLATE int64_t pack_subbyte(uint8_t *restrict out, const uint8_t *restrict in, int64_t count,
                              int width, bool big)
{
    const int per_byte = 8 / width;
    for (int64_t i = 0; i < count / per_byte; i++) {
        uint8_t byte = 0, mask = (uint8_t)low_bits(width);
        for (int j = 0; j < per_byte; j++) {
            int place = width * (big ? per_byte - 1 - j : j);
            byte |= (uint8_t)((in[i * per_byte + j] & mask) << place);
        }
        out[i] = byte;
    }
    return count / per_byte * per_byte;
}

TEMPLATE int64_t pack_as(uint8_t *restrict out, const uint8_t *restrict in, int64_t count,
                         int width, bool big)
{
    if (width < 8)
        return pack_subbyte(out, in, count, width, big);
    const int per_word = 64 / lane_width(width), size = per_word * width / 8;
    /* Each store spills into the next word's bytes, so the last word is left undone. */
    int64_t words = count / per_word - (size < 8);
    for (int64_t i = 0; i < words; i++) {
        uint64_t lanes = load_word(in + 8 * i, false), word = 0;
        for (int j = 0; j < per_word; j++)
            word |= (lanes >> j * lane_width(width) & low_bits(width))
                    << (big ? 64 - width * (j + 1) : width * j);
        store_bytes(out + i * size, 8, big, word);
    }
    return larger(0, words) * per_word;
}

static int64_t pack_portable(const Task *task, Place to, Place from, int64_t count)
{
    FOR_PACKED_FORMATS(task->dst, pack_as, byte_at(to), byte_at(from), count)
}

/* Tables */

static int64_t pack_bools_portable(const Task *task, Place to, Place from, int64_t count)
{
    uint8_t *restrict out = byte_at(to);
    const uint8_t *restrict in = byte_at(from);
    /* The product carries the lowest bit of each byte to its own place in the highest byte. */
    uint64_t collector = task->dst.big ? 0x8040201008040201 : 0x0102040810204080;
    for (int64_t i = 0; i < count / 8; i++)
        out[i] = (uint8_t)(nonzero_bytes(load_word(in + 8 * i, false)) * collector >> 56);
    return count / 8 * 8;
}

static bool looks_up_pairs(const Task *task)
{
    return task->op == TRANSLATE && task->src.width == 2 && is_dense(task->src) &&
           task->dst.width == 32 && is_lanes(task->dst);
}

static int64_t look_up_pairs_portable(const Task *task, Place to, Place from, int64_t count)
{
    uint8_t *restrict out = byte_at(to);
    const uint8_t *restrict in = byte_at(from);
    int first = task->src.big ? 1 : 0; /* which half of a nibble, or of a byte, comes first */
    uint32_t pairs[16][2];
    for (int nibble = 0; nibble < 16; nibble++) {
        pairs[nibble][first] = task->table->words[nibble & 3];
        pairs[nibble][1 - first] = task->table->words[nibble >> 2];
    }
    for (int64_t i = 0; i < count / 4; i++) {
        memcpy(out + 16 * i + 8 * first, pairs[in[i] & 15], 8);
        memcpy(out + 16 * i + 8 * (1 - first), pairs[in[i] >> 4], 8);
    }
    return count / 4 * 4;
}

static bool looks_up(const Task *task)
{
    return task->op == TRANSLATE && is_bytes(task->src) && is_lanes(task->dst);
}

TEMPLATE void look_up_as(uint8_t *restrict out, const uint8_t *restrict in, int64_t count,
                         const uint64_t *restrict table, int width)
{
    for (int64_t i = 0; i < count; i++)
        store_lane(out, i, width, UNSIGNED, (int64_t)table[in[i]]);
}

static int64_t look_up_portable(const Task *task, Place to, Place from, int64_t count)
{
    uint8_t *out = byte_at(to), *in = byte_at(from);
    switch (task->dst.width) {
    case 8: look_up_as(out, in, count, task->table->entries, 8); break;
    case 16: look_up_as(out, in, count, task->table->entries, 16); break;
    case 32: look_up_as(out, in, count, task->table->entries, 32); break;
    default: look_up_as(out, in, count, task->table->entries, 64);
    }
    return count;
}

/* Floats to integers. Adding `shift` rounds, since it leaves no room for a fraction. */

#define DEFINE_QUANTIZE(name, real, shift)                                                      \
    TEMPLATE void name(const Task *task, uint8_t *restrict out, const uint8_t *restrict in,   \
                       int64_t count, int width)                                              \
    {                                                                                         \
        real scale = (real)task->scale;                                                       \
        real least = (real)lowest_code(task), most = (real)highest_code(task);                \
        for (int64_t i = 0; i < count; i++) {                                                 \
            real x;                                                                           \
            memcpy(&x, in + i * (int64_t)sizeof x, sizeof x);                                 \
            x *= scale;                                                                       \
            x = x == x ? x : 0;                                                               \
            x = x > least ? x : least;                                                        \
            x = x < most ? x : most;                                                          \
            x += shift;                                                                       \
            store_lane(out, i, width, UNSIGNED, (int32_t)(x - shift));                        \
        }                                                                                     \
    }

DEFINE_QUANTIZE(quantize_floats, float, 0x1.8p23f)
DEFINE_QUANTIZE(quantize_doubles, double, 0x1.8p52)

static bool quantizes(const Task *task) { return task->op == QUANTIZE && narrows_floats(task); }

static int64_t quantize_portable(const Task *task, Place to, Place from, int64_t count)
{
    uint8_t *out = byte_at(to), *in = byte_at(from);
    if (task->src.width == 32)
        task->dst.width == 8 ? quantize_floats(task, out, in, count, 8)
                       : quantize_floats(task, out, in, count, 16);
    else
        task->dst.width == 8 ? quantize_doubles(task, out, in, count, 8)
                       : quantize_doubles(task, out, in, count, 16);
    return count;
}

static bool truncates(const Task *task)
{
    return task->op == CONVERT && narrows_floats(task) && task->src.width == 32;
}

static int64_t truncate_portable(const Task *task, Place to, Place from, int64_t count)
{
    (void)task;
    uint8_t *restrict out = byte_at(to);
    const uint8_t *restrict in = byte_at(from);
    for (int64_t i = 0; i < count; i++) {
        /* From 2**31 up, a float's lowest byte is 0. Comparing its bits deals with NaN as well. */
        union { uint32_t bits; float value; } x = {(uint32_t)load_lane(in, i, 32, UNSIGNED)};
        x.bits &= -(uint32_t)((x.bits & 0x7FFFFFFF) < 0x4F000000);
        out[i] = (uint8_t)(int32_t)x.value;
    }
    return count;
}

/* Floats to a table's levels */

/* Rounding keeps the order of a float64 and an edge, unless it makes them equal. */
TEMPLATE bool is_in_doubt(uint32_t key, uint32_t bucket, int width)
{
    return (bucket == CROWDED) | (width == 64 && (key & 0xFFFF) == bucket >> 16);
}

/* In separate passes, so that a compiler vectorises all but the look-up. */
TEMPLATE void encode_as(const Task *task, uint8_t *restrict out, const uint8_t *restrict in,
                        int64_t count, int width)
{
    enum { PIECE = 128 }; /* elements */
    const uint32_t *buckets = task->steps->buckets;
    double scale = task->scale;
    for (; count > 0; count -= PIECE) {
        uint32_t keys[PIECE], found[PIECE], doubts = 0;
        int64_t n = smaller(PIECE, count);
        read_ahead(in, PIECE * width / 8, task->flow);
        for (int64_t i = 0; i < n; i++)
            keys[i] = key_of((float)scaled(in, i, scale, width));
        for (int64_t i = 0; i < n; i++)
            found[i] = buckets[keys[i] >> 16];
        for (int64_t i = 0; i < n; i++) {
            bool is_above = (int32_t)(keys[i] & 0xFFFF) > (int32_t)(found[i] >> 16);
            out[i] = (uint8_t)(is_above ? found[i] >> 8 : found[i]);
            doubts |= is_in_doubt(keys[i], found[i], width);
        }
        for (int64_t i = 0; doubts && i < n; i++)
            if (is_in_doubt(keys[i], found[i], width))
                out[i] = (uint8_t)search_steps(task->steps, task->code_width,
                                               scaled(in, i, scale, width));
        out += n;
        in += n * width / 8;
    }
}

static int64_t encode_portable(const Task *task, Place to, Place from, int64_t count)
{
    if (task->src.width == 32)
        encode_as(task, byte_at(to), byte_at(from), count, 32);
    else
        encode_as(task, byte_at(to), byte_at(from), count, 64);
    return count;
}

/* Lanes */

static int64_t cast_portable(const Task *task, Place to, Place from, int64_t count)
{
    Run dst = run_at(task->dst, to), src = run_at(task->src, from);
    return cast_lanes(dst, src, count);
}

static int64_t shorten_portable(const Task *task, Place to, Place from, int64_t count)
{
    return shorten_lanes(task, to, from, count);
}

static int64_t fold_portable(const Task *task, Place to, Place from, int64_t count)
{
    Run dst = run_at(task->dst, to), src = run_at(task->src, from);
    return fold_lanes(task->op, dst, src, count);
}

static int64_t gather_bits_portable(const Task *task, Place to, Place from, int64_t count)
{
    return gather_bits(task, to, from, count);
}

TEMPLATE void transpose_as(uint8_t *restrict out, int64_t out_pitch, const uint8_t *restrict in,
                           int64_t in_pitch, int size)
{
    for (int i = 0; i < BLOCK; i++)
        for (int j = 0; j < BLOCK; j++)
            memcpy(out + i * out_pitch + j * size, in + j * in_pitch + i * size, (size_t)size);
}

static void transpose_portable(uint8_t *out, int64_t out_pitch, const uint8_t *in, int64_t in_pitch,
                               int size)
{
    switch (size) {
    case 1: transpose_as(out, out_pitch, in, in_pitch, 1); break;
    case 2: transpose_as(out, out_pitch, in, in_pitch, 2); break;
    case 4: transpose_as(out, out_pitch, in, in_pitch, 4); break;
    default: transpose_as(out, out_pitch, in, in_pitch, 8);
    }
}

static void reverse_portable(uint8_t *out, const uint8_t *in, int64_t size)
{
    int64_t i = 0;
    for (; i + 8 <= size; i += 8)
        store_bytes(out + i, 8, false, load_word(in + size - 8 - i, true));
    for (; i < size; i++)
        out[i] = in[size - 1 - i];
}

static const Loop loops[] = {
    {fills, fill_portable, DST_BYTE},
    {copies, copy_portable, ANY_BIT},
    {unpacks, unpack_portable, BOTH_BYTES},
    {packs, pack_portable, BOTH_BYTES},
    {packs_bools, pack_bools_portable, BOTH_BYTES},
    {looks_up_pairs, look_up_pairs_portable, BOTH_BYTES},
    {looks_up, look_up_portable, BOTH_BYTES},
    {quantizes, quantize_portable, BOTH_BYTES},
    {encodes, encode_portable, BOTH_BYTES},
    {shortens, shorten_portable, BOTH_BYTES},
    {truncates, truncate_portable, BOTH_BYTES},
    {casts, cast_portable, BOTH_BYTES},
    {folds, fold_portable, BOTH_BYTES},
    {gathers_bits, gather_bits_portable, BOTH_BYTES},
    {0},
};

const Path portable_path = {
    "portable", loops, transpose_portable, &general_path, reverse_portable, NULL,
};
