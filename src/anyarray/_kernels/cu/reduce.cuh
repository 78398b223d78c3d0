// Reductions. An item is one lane of one total: it folds its share in a register, then adds that
// to the total. Integer folds are associative, so the order of the lanes does not matter.

struct Sum {
    static constexpr i64 identity = 0;
    static INLINE i64 fold(i64 a, i64 b) { return (i64)((u64)a + (u64)b); }
    static INLINE void fold_atomically(i64 *total, i64 x) { atomicAdd((u64 *)total, (u64)x); }
};

struct Minimum {
    static constexpr i64 identity = 0x7FFFFFFFFFFFFFFF;
    static INLINE i64 fold(i64 a, i64 b) { return b < a ? b : a; }
    static INLINE void fold_atomically(i64 *total, i64 x) { atomicMin(total, x); }
};

struct Maximum {
    static constexpr i64 identity = -Minimum::identity - 1;
    static INLINE i64 fold(i64 a, i64 b) { return b > a ? b : a; }
    static INLINE void fold_atomically(i64 *total, i64 x) { atomicMax(total, x); }
};

struct Lanes {
    i64 folded_axes;    // These come first in the job, and the axes that are kept follow.
    i64 bundle;         // adjacent elements that are read as one
    u64 bundles, lanes; // for each total
    u64 totals;
    i64 lanes_adjoin; // whether adjacent memory goes to one total, rather than to adjacent ones

    INLINE u64 first_bundle(u64 item) const { return lanes_adjoin ? item % lanes : item / totals; }

    // Where an item's total is, and the first element that goes into that.
    INLINE Place origin(const Job &job, u64 item) const
    {
        u64 which = lanes_adjoin ? item / lanes : item % totals;
        return job.advance(job.start(), which, (int)folded_axes, (int)job.ndim - 1);
    }

    INLINE u64 read_bundle(const Job &job, Place first, u64 index) const
    {
        Format whole = {(int)(job.src.width * bundle), job.src.big != 0, UNSIGNED};
        Place at = job.advance(first, index, 0, (int)folded_axes - 1);
        return read_bits(job.src.base, at.src, whole);
    }
};

template <class Fold> struct Reduce {
    Lanes by;

    INLINE void operator()(const Job &job, u64 item) const
    {
        Place first = by.origin(job, item);
        Format element = job.src.format();

        i64 share = Fold::identity;
        for (u64 i = by.first_bundle(item); i < by.bundles; i += by.lanes) {
            u64 codes = by.read_bundle(job, first, i);
            for (int left = (int)by.bundle; left > 0; left--, codes >>= element.width)
                share = Fold::fold(share, integer_of(element, codes & low_bits(element.width)));
        }

        i64 *total = (i64 *)(job.dst.base + (first.dst >> 3));
        if (by.lanes == 1)
            *total = Fold::fold(*total, share);
        else
            Fold::fold_atomically(total, share);
    }
};

// Counts of each code, with items as in `Reduce`. A lane counts codes of up to 2 bits in registers,
// and adds to the totals once. It adds a wider code to its total as it meets it.
struct Count {
    Lanes by;
    i64 pitch; // bits from the total of one code to that of the next
    i64 first_code;

    INLINE void add(u8 *total, i64 code, u64 count) const
    {
        if (code >= first_code && count)
            atomicAdd((u64 *)(total + (code - first_code) * (pitch >> 3)), count);
    }

    INLINE void operator()(const Job &job, u64 item) const
    {
        Place first = by.origin(job, item);
        int width = (int)job.src.width;
        u8 *total = job.dst.base + (first.dst >> 3);

        u64 seen = 0, low = 0, high = 0, both = 0; // elements, and those with these bits set
        for (u64 i = by.first_bundle(item); i < by.bundles; i += by.lanes) {
            u64 codes = by.read_bundle(job, first, i);
            if (width <= 2) {
                u64 lows = width == 1 ? codes : codes & 0x5555555555555555;
                u64 highs = (codes ^ lows) >> 1;
                seen += by.bundle;
                low += __popcll(lows);
                high += __popcll(highs);
                both += __popcll(lows & highs);
            } else {
                for (int left = (int)by.bundle; left > 0; left--, codes >>= width)
                    add(total, (i64)(codes & low_bits(width)), 1);
            }
        }
        add(total, 0, seen - low - high + both);
        add(total, 1, low - both);
        add(total, 2, high - both);
        add(total, 3, both);
    }
};
