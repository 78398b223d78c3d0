/* Counting codes of 1, 2 or 4 bits, a word at a time.
 *
 * For each subset of a code's bits, the loops count the elements in which all of those are set,
 * which takes one AND. Inclusion and exclusion turn that into the count of each code. Bits of 0
 * add to no subset but the empty one, so a word may be padded with them.
 *
 * The file that includes this defines TARGET, `Lanes` (one or more uint64_t), `count_ones` for a
 * word, and `add_bytes`, which adds up the bytes of each lane, whose sum is under 256.
 */
#include "count.h"

/* With the sanitizers, GCC cannot unroll these loops, and warns of that. */
#if defined(__GNUC__) && !defined(__SANITIZE_ADDRESS__)
#define UNROLLED _Pragma("GCC unroll 16") for
#else
#define UNROLLED for
#endif

enum { VECTOR = sizeof(Lanes) }; /* bytes */
enum { AHEAD = 2048 };           /* bytes between what a loop reads and what it prefetches */

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Sets the lowest bit of a field of `marks[s]` if the field of `x` has all the bits of `s`. */
#define MARK_SUBSETS(marks, x, width)                              \
    UNROLLED (int b = 0; b < (width); b++) {                       \
        (marks)[1 << b] = (x) >> b & UINT64_MAX / low_bits(width); \
        UNROLLED (int s = 1; s < 1 << b; s++)                      \
            (marks)[1 << b | s] = (marks)[1 << b] & (marks)[s];    \
    }

#define FOR_WIDTH(loop, plane) \
    ((plane)->width == 1 ? loop(plane, 1) : (plane)->width == 2 ? loop(plane, 2) : loop(plane, 4))

/* The sums of the marks of three vectors, each `offset` bytes after one of `starts`. */
TARGET TEMPLATE void add_three(Lanes *sums, const uint8_t **starts, int64_t offset, int width)
{
    Lanes marks[16], x;
    UNROLLED (int i = 0; i < 3; i++) {
        memcpy(&x, starts[i] + offset, VECTOR);
        MARK_SUBSETS(marks, x, width)
        UNROLLED (int s = 1; s < 1 << width; s++)
            sums[s] = i ? sums[s] + marks[s] : marks[s];
    }
}

TARGET TEMPLATE void add_codes(const Plane *plane, int64_t *totals, int64_t *subsets, int width)
{
    UNROLLED (int b = 0; b < width; b++)
        UNROLLED (int s = 0; s < 1 << width; s++)
            subsets[s] -= s >> b & 1 ? 0 : subsets[s | 1 << b];
    UNROLLED (int code = 0; code < 1 << width; code++)
        if (code >= plane->first)
            totals[(code - plane->first) * plane->pitch] += subsets[code];
}

/* Along rows */

TARGET TEMPLATE void add_word(int64_t *subsets, uint64_t word, int width)
{
    uint64_t marks[16];
    MARK_SUBSETS(marks, word, width)
    UNROLLED (int s = 1; s < 1 << width; s++)
        subsets[s] += count_ones(marks[s]);
}

/* Marks leave room in their fields, so those of six vectors are added before they are counted. */
TARGET TEMPLATE void add_sixes(int64_t *subsets, const uint8_t *in, int64_t sixes, int width)
{
    Lanes totals[16], nibbles[16], sums[16], zero = {0};
    UNROLLED (int s = 1; s < 1 << width; s++)
        totals[s] = zero;
    for (; sixes > 0; sixes--, in += 6 * VECTOR) {
        read_ahead(in, 6 * VECTOR, (Flow){AHEAD, false});
        UNROLLED (int half = 0; half < 2; half++) {
            const uint8_t *p = in + 3 * half * VECTOR;
            add_three(sums, (const uint8_t *[]){p, p + VECTOR, p + 2 * VECTOR}, 0, width);
            UNROLLED (int s = 1; s < 1 << width; s++) {
                if (width == 2)
                    sums[s] = (sums[s] & EACH_BYTE(0x33)) + (sums[s] >> 2 & EACH_BYTE(0x33));
                nibbles[s] = half ? nibbles[s] + sums[s] : sums[s];
            }
        }
        UNROLLED (int s = 1; s < 1 << width; s++)
            totals[s] +=
                add_bytes((nibbles[s] & EACH_BYTE(0x0F)) + (nibbles[s] >> 4 & EACH_BYTE(0x0F)));
    }
    UNROLLED (int s = 1; s < 1 << width; s++)
        UNROLLED (int byte = 0; byte < VECTOR; byte += 8)
            subsets[s] += (int64_t)load_word((const uint8_t *)&totals[s] + byte, false);
}

TARGET TEMPLATE void add_words(int64_t *subsets, const uint8_t *in, int64_t words, int width)
{
    int64_t sixes = width == 1 ? 0 : words / (6 * VECTOR / 8);
    if (sixes)
        add_sixes(subsets, in, sixes, width);
    in += sixes * 6 * VECTOR;
    words -= sixes * 6 * VECTOR / 8;
    prefetch(in, AHEAD);
    for (; width == 1 && words >= 8; words -= 8, in += 64) {
        prefetch(in, AHEAD + 64);
        UNROLLED (int i = 0; i < 8; i++)
            add_word(subsets, load_word(in + 8 * i, false), width);
    }
    for (; words > 0; words--, in += 8)
        add_word(subsets, load_word(in, false), width);
}

TARGET TEMPLATE void along_rows(const Plane *given, int width)
{
    const Plane plane = *given; /* which no store to a total can change */
    for (int64_t row = 0; row < plane.rows.size; row++) {
        int64_t subsets[16] = {plane.columns.size}, bits = plane.columns.size * width;
        int64_t start = plane.bit + row * plane.rows.src, end = start + bits;
        int head = (int)smaller(-start & 7, bits), tail = (int)((bits - head) & 63);
        if (head)
            add_word(subsets, read_bits(plane.base, start, head, plane.big), width);
        add_words(subsets, plane.base + ((start + head) >> 3), (bits - head) >> 6, width);
        if (tail)
            add_word(subsets, read_bits(plane.base, end - tail, tail, plane.big), width);
        add_codes(&plane, plane.totals + row * plane.rows.dst, subsets, width);
    }
}

/* Rows of single bits that are whole words, of which only the ones are wanted. */
TARGET TEMPLATE void ones_of_rows(const Plane *plane, int64_t words)
{
    const uint8_t *in = plane->base + (plane->bit >> 3);
    int64_t *totals = plane->totals;
    const Axis rows = plane->rows;
    for (int64_t row = 0; row < rows.size; row++) {
        int64_t subsets[2] = {0};
        add_words(subsets, in + row * (rows.src >> 3), words, 1);
        totals[row * rows.dst] += subsets[1];
    }
}

/* The same for rows of one word that adjoin, as their totals do. A lane takes a row. */
TARGET TEMPLATE void ones_of_words(Plane plane)
{
    for (; plane.rows.size >= VECTOR / 8; plane.rows.size -= VECTOR / 8) {
        Lanes x, totals;
        prefetch(plane.base, (plane.bit >> 3) + AHEAD);
        prefetch((const uint8_t *)plane.totals, AHEAD);
        memcpy(&x, plane.base + (plane.bit >> 3), VECTOR);
        memcpy(&totals, plane.totals, VECTOR);
        x -= x >> 1 & EACH_BYTE(0x55);
        x = (x & EACH_BYTE(0x33)) + (x >> 2 & EACH_BYTE(0x33));
        totals += add_bytes((x + (x >> 4)) & EACH_BYTE(0x0F));
        memcpy(plane.totals, &totals, VECTOR);
        plane.bit += 8 * VECTOR;
        plane.totals += VECTOR / 8;
    }
    ones_of_rows(&plane, 1);
}

TARGET static void along(const Plane *plane)
{
    bool is_words = (plane->bit | plane->rows.src) % 8 == 0 && plane->columns.size % 64 == 0;
    if (plane->width != 1 || plane->first != 1 || !is_words) {
        FOR_WIDTH(along_rows, plane);
        return;
    }
    bool adjoin = plane->rows.src == 64 && plane->rows.dst == 1;
    switch (plane->columns.size / 64) {
    case 1: adjoin ? ones_of_words(*plane) : ones_of_rows(plane, 1); break;
    case 2: ones_of_rows(plane, 2); break;
    case 4: ones_of_rows(plane, 4); break;
    default: ones_of_rows(plane, plane->columns.size / 64);
    }
}

/* Across rows
 *
 * Marks are added in ever wider fields, each until it might overflow: 3 rows in 2 bits, 15 in 4,
 * 255 in 8 and 65535 in 16. Single bits are taken in pairs, as the subsets 1 and 2 of a field.
 * Each subset has a line of counters for each field of a byte, with one for each byte of a strip.
 */

enum { STRIP = 1024, COUNTERS = 12 * STRIP }; /* bytes */

TARGET TEMPLATE int field_width(int width) { return width == 4 ? 4 : 2; }
TARGET TEMPLATE int subset_count(int width) { return width == 1 ? 2 : (1 << width) - 1; }

TARGET TEMPLATE void add_15_rows(Lanes *lines, const uint8_t **rows, int64_t vectors, int width)
{
    const int field = field_width(width), fields = 8 / field, subsets = subset_count(width);
    for (int64_t i = 0; i < vectors; i++) {
        Lanes nibbles[16][2], sums[16], zero = {0};
        UNROLLED (int s = 1; s <= subsets; s++)
            nibbles[s][0] = nibbles[s][1] = zero;
        for (int row = 0; row < 15; row += 3) {
            add_three(sums, rows + row, i * VECTOR, field);
            UNROLLED (int s = 1; s <= subsets; s++) {
                nibbles[s][0] += field == 4 ? sums[s] : sums[s] & EACH_BYTE(0x33);
                nibbles[s][1] += sums[s] >> 2 & EACH_BYTE(0x33);
            }
        }
        UNROLLED (int s = 1; s <= subsets; s++)
            UNROLLED (int f = 0; f < fields; f++)
                lines[((s - 1) * fields + f) * vectors + i] +=
                    nibbles[s][f % (fields / 2)] >> 4 * (f / (fields / 2)) & EACH_BYTE(0x0F);
    }
}

/* Count up to 65535 rows of the strip of `bytes` bytes at `in`. */
TARGET TEMPLATE void count_strip(uint16_t *restrict wide, const uint8_t *in, int64_t bytes,
                                 Axis rows, int width)
{
    static const uint8_t blank[STRIP];
    Lanes lines[COUNTERS / VECTOR];
    size_t used = (size_t)(subset_count(width) * 8 / field_width(width) * bytes);
    memset(wide, 0, 2 * used);
    for (int64_t top = 0; top < rows.size; top += 255) {
        memset(lines, 0, used);
        for (int64_t row = top; row < smaller(top + 255, rows.size); row += 15) {
            const uint8_t *starts[15];
            for (int r = 0; r < 15; r++)
                starts[r] = row + r < rows.size ? in + (row + r) * (rows.src >> 3) : blank;
            add_15_rows(lines, starts, bytes / VECTOR, width);
        }
        for (size_t i = 0; i < used; i++)
            wide[i] += ((const uint8_t *)lines)[i];
    }
}

TARGET TEMPLATE void across_rows(const Plane *given, int width)
{
    const Plane plane = *given;
    const int64_t phase = plane.bit & 7, end = phase + plane.columns.size * width;
    const int64_t length = (end + 7) >> 3, longest = width == 4 ? STRIP / 4 : STRIP; /* bytes */
    const int fields = 8 / field_width(width);
    uint16_t wide[COUNTERS];
    for (int64_t top = 0; top < plane.rows.size; top += UINT16_MAX) {
        Axis rows = {smaller(UINT16_MAX, plane.rows.size - top), 0, plane.rows.src};
        const uint8_t *in = plane.base + ((plane.bit + top * rows.src) >> 3);
        for (int64_t bit = phase, column = 0; bit < end;) {
            /* The last strip reaches back over columns that are done, to fill a vector. */
            int64_t start = smaller(bit >> 3, length - VECTOR);
            int64_t bytes = smaller(longest, (length - start) / VECTOR * VECTOR);
            count_strip(wide, in + start, bytes, rows, width);
            for (; bit < smaller(end, 8 * (start + bytes)); bit += width) {
                int shift = (int)(plane.big ? 8 - width - (bit & 7) : bit & 7);
                int line = shift / field_width(width) + (width == 1 ? shift % 2 * fields : 0);
                int64_t subsets[16] = {rows.size};
                UNROLLED (int s = 1; s < 1 << width; s++)
                    subsets[s] = wide[(line + (s - 1) * fields) * bytes + (bit >> 3) - start];
                add_codes(&plane, plane.totals + column * plane.columns.dst, subsets, width);
                column = column + 1 < plane.period ? column + 1 : 0;
            }
        }
    }
}

TARGET static void across(const Plane *plane) { FOR_WIDTH(across_rows, plane); }
