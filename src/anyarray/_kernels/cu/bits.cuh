// One element of any width at any bit.

#define INLINE __device__ __forceinline__

// NVRTC has no <stdint.h>.
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

enum Kind { UNSIGNED, SIGNED, FLOATING };

struct Format {
    int width; // bits
    bool big;
    Kind kind;
};

INLINE u64 low_bits(int width) { return ~0ull >> (64 - width); }

// To the left, or to the right if `by` is negative.
INLINE u64 shifted(u64 x, int by) { return by >= 0 ? x << by : x >> -by; }

INLINE i64 integer_of(Format format, u64 code)
{
    int spare = 64 - format.width;
    return format.kind == SIGNED ? (i64)(code << spare) >> spare : (i64)code;
}

// Between the order of memory and the order of significance. A GPU is little-endian.
INLINE u32 ordered(Format format, u32 x)
{
    return format.big ? x << 24 | (x & 0xFF00) << 8 | (x >> 8 & 0xFF00) | x >> 24 : x;
}

// Memory is a row of cells of `size` bits, and an element starts `bit` bits into it. This is the
// place in the element's code of the lowest bit of a cell that it overlaps.
INLINE int place_of_cell(Format format, int bit, int cell, int size)
{
    return format.big ? bit + format.width - size * (cell + 1) : size * cell - bit;
}

// Reverses the bytes of a big-endian code whose width is a multiple of 8.
INLINE u64 in_byte_order(Format format, u64 code)
{
    u64 swapped = (u64)ordered(format, (u32)code) << 32 | ordered(format, (u32)(code >> 32));
    return format.big ? swapped >> (64 - format.width) : code;
}

// Whether one aligned access of 2, 4 or 8 bytes covers the element exactly.
INLINE bool is_word(int width, i64 bit)
{
    return (width == 16 || width == 32 || width == 64) && (bit & (width - 1)) == 0;
}

// `base` is aligned to 16 bytes, here and below. Only the element's own bytes are read.
INLINE u64 read_bits(const u8 *base, i64 bit, Format format)
{
    const u8 *p = base + (bit >> 3);
    int width = format.width, phase = (int)(bit & 7);
    if (is_word(width, bit)) {
        u64 word = width == 16 ? *(const u16 *)p : width == 32 ? *(const u32 *)p : *(const u64 *)p;
        return in_byte_order(format, word);
    }
    u64 code = 0;
    for (int i = 0; 8 * i < phase + width; i++)
        code |= shifted(p[i], place_of_cell(format, phase, i, 8));
    return code & low_bits(width);
}

// For a view in which every element has its bytes to itself.
INLINE void write_bytes(u8 *base, i64 bit, Format format, u64 code)
{
    u8 *p = base + (bit >> 3);
    u64 bytes = in_byte_order(format, code);
    if (!is_word(format.width, bit)) {
        for (int i = 0; 8 * i < format.width; i++)
            p[i] = (u8)(bytes >> 8 * i);
    } else if (format.width == 16) {
        *(u16 *)p = (u16)bytes;
    } else if (format.width == 32) {
        *(u32 *)p = (u32)bytes;
    } else {
        *(u64 *)p = bytes;
    }
}

// For an element that may share a byte with another thread's. Atomics come no smaller than an
// aligned word; these two change only the element's bits, and unlike a swap they never retry.
INLINE void write_bits(u8 *base, i64 bit, Format format, u64 code)
{
    u32 *words = (u32 *)base + (bit >> 5);
    int phase = (int)(bit & 31);
    for (int i = 0; 32 * i < phase + format.width; i++) {
        int place = place_of_cell(format, phase, i, 32);
        u32 mask = ordered(format, (u32)shifted(low_bits(format.width), -place));
        u32 piece = ordered(format, (u32)shifted(code, -place)) & mask;
        if (mask == ~0u) {
            words[i] = piece;
        } else {
            atomicAnd(words + i, ~mask);
            atomicOr(words + i, piece);
        }
    }
}
