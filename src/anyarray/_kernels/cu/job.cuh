// What every kernel is told. `program.py` fills these structures, so each field has 8 bytes.

struct Side {
    u8 *base; // aligned to 16 bytes
    i64 bit;  // of the first element, from `base`
    i64 width, big, kind;

    INLINE Format format() const { return {(int)width, big != 0, (Kind)kind}; }
};

struct Axis {
    u64 size;
    i64 dst, src; // strides, in bits
};

struct Place {
    i64 dst, src; // bits from each side's `base`
    u64 row;      // the index along the outermost axis
};

struct Job {
    Side dst, src;
    u64 items; // the pieces of work that the threads share
    i64 ndim;
    Axis axes[66]; // innermost first

    // Moves `from` on to the position numbered `index` within axes `first` to `last`.
    INLINE Place advance(Place from, u64 index, int first, int last) const
    {
#pragma unroll 1
        for (int axis = first; axis < last; axis++) {
            u64 outer = index / axes[axis].size;
            i64 inner = (i64)(index - outer * axes[axis].size);
            from.dst += inner * axes[axis].dst;
            from.src += inner * axes[axis].src;
            index = outer;
        }
        i64 row = (i64)index;
        return {from.dst + row * axes[last].dst, from.src + row * axes[last].src, index};
    }

    INLINE Place start() const { return {dst.bit, src.bit, 0}; }
    INLINE Place locate(u64 index) const { return advance(start(), index, 0, (int)ndim - 1); }
};
