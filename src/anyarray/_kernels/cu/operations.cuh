// From the code of a source element to that of its destination, whose low bits are then stored.
//
// CuPy compiles with -ftz=true, under which an instruction takes a subnormal float32 for zero.
// Where that would show, the work is done on its bits or in float64. No product is followed by a
// sum unless it is exact, so fusing the two changes nothing.

template <class To, class From> INLINE To bit_cast(From from)
{
    static_assert(sizeof(To) == sizeof(From), "sizes differ");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

INLINE double widen(u32 code)
{
    u64 sign = (u64)(code >> 31) << 63, fraction = code & 0x7FFFFF;
    u32 exponent = code >> 23 & 0xFF;
    if (exponent == 0)
        return bit_cast<double>(sign | bit_cast<u64>((double)(u32)fraction * 0x1p-149));
    if (exponent == 0xFF && fraction) // A CPU keeps the payload of a NaN, and makes it quiet.
        return bit_cast<double>(sign | 0x7FF8ull << 48 | fraction << 29);
    return bit_cast<float>(code);
}

INLINE u32 narrow(double x)
{
    u64 code = bit_cast<u64>(x);
    u32 sign = (u32)(code >> 63) << 31;
    if (fabs(x) < 0x1p-126)
        return sign | (u32)rint(fabs(x) * 0x1p149);
    if (x != x)
        return sign | 0x7FC00000 | (u32)(code >> 29 & 0x7FFFFF);
    return bit_cast<u32>((float)x);
}

struct Convert {
    template <class Float> static INLINE Float from_integer(Format src, u64 code)
    {
        i64 value = integer_of(src, code);
        if (src.width < 32) // Converting from 64 bits is much slower.
            return (Float)(int)value;
        return src.kind == SIGNED ? (Float)value : (Float)code;
    }

    template <class Float> static INLINE u64 truncate(Float x)
    {
        return -(Float)0x1p63 < x && x < (Float)0x1p63 ? (u64)(i64)x : 0;
    }

    INLINE u64 operator()(Format dst, Format src, u64 code) const
    {
        if (src.kind != FLOATING) {
            if (dst.kind != FLOATING)
                return (u64)integer_of(src, code);
            return dst.width == 32 ? bit_cast<u32>(from_integer<float>(src, code))
                                   : bit_cast<u64>(from_integer<double>(src, code));
        }
        if (dst.kind != FLOATING)
            return src.width == 32 ? truncate(bit_cast<float>((u32)code))
                                   : truncate(bit_cast<double>(code));
        if (dst.width == src.width)
            return code;
        return dst.width == 32 ? narrow(bit_cast<double>(code)) : bit_cast<u64>(widen((u32)code));
    }
};

struct Translate {
    const u64 *table;

    INLINE u64 operator()(Format, Format, u64 code) const { return table[code]; }
};

struct Quantize {
    double scale; // already rounded to the source's precision

    INLINE u64 operator()(Format dst, Format src, u64 code) const
    {
        // The product of two float32s is exact in float64, so it is rounded once. One that is
        // subnormal gives 0 whether it is flushed or not.
        double x = src.width == 32 ? (float)(widen((u32)code) * scale)
                                   : bit_cast<double>(code) * scale;
        bool is_signed = dst.kind == SIGNED;
        u64 most = low_bits(dst.width) >> is_signed;
        double above = (double)(1ull << (dst.width - 1)) * (is_signed ? 1 : 2);
        x = fmax(rint(x == x ? x : 0), is_signed ? -above : 0);
        return x >= above ? most : is_signed ? (u64)(i64)x : (u64)x;
    }
};

// `Quantize` without float64, at which most GPUs are slow. It needs limits that a float32 holds
// exactly, and a normal scale so small that every subnormal input gives 0.
struct QuantizeSingle {
    float scale, unused;

    INLINE u64 operator()(Format dst, Format, u64 code) const
    {
        bool is_signed = dst.kind == SIGNED;
        float most = (float)(int)(low_bits(dst.width) >> is_signed);
        float x = bit_cast<float>((u32)code) * scale;
        x = fminf(fmaxf(x == x ? x : 0, is_signed ? -most - 1 : 0), most);
        return (u32)(int)rintf(x);
    }
};

// The product in the source's precision. A GPU's would not keep the sign of a NaN.
INLINE double scaled(Format src, u64 code, double scale)
{
    double x = src.width == 32 ? widen((u32)code) : bit_cast<double>(code);
    return x != x ? x : src.width == 32 ? widen(narrow(x * scale)) : x * scale;
}

struct Encode {
    double scale;     // already rounded to the source's precision
    const u64 *steps; // the edges, and then the codes

    INLINE u64 operator()(Format dst, Format src, u64 code) const
    {
        double x = scaled(src, code, scale);
        int count = 1 << dst.width, rank = 0;
        for (int half = count / 2; half; half /= 2)
            rank += x > bit_cast<double>(steps[rank + half - 1]) ? half : 0;
        return steps[count - 1 + (x == x ? rank : count)];
    }
};

struct Shorten {
    double scale; // already rounded to the source's precision

    INLINE u64 operator()(Format, Format src, u64 code) const
    {
        const u32 largest = 0x7F7F0000, infinity = 0x7F800000, nan = 0x7FC00000;
        double x = scaled(src, code, scale), single = widen(narrow(x));
        // Rounded towards 0, and made odd if inexact, it is no false tie.
        u32 bits = (narrow(x) - (fabs(single) > fabs(x))) | (single != x), size = bits & 0x7FFFFFFF;
        size = size > infinity ? nan : size < largest ? size : largest;
        return ((bits & 0x80000000) | (size + 0x7FFF + (size >> 16 & 1))) >> 16;
    }
};
