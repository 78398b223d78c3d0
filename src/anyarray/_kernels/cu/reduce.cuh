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

template <class Fold> struct Reduce {
    i64 folded_axes;    // These come first in the job, and the axes that are kept follow.
    i64 bundle;         // adjacent elements that are read as one
    u64 bundles, lanes; // for each total
    u64 totals;
    i64 lanes_adjoin; // whether adjacent memory goes to one total, rather than to adjacent ones

    INLINE void operator()(const Job &job, u64 item) const
    {
        u64 lane = lanes_adjoin ? item % lanes : item / totals;
        u64 which = lanes_adjoin ? item / lanes : item % totals;
        Place first = job.advance(job.start(), which, (int)folded_axes, (int)job.ndim - 1);
        Format element = job.src.format();
        Format whole = {element.width * (int)bundle, element.big, UNSIGNED};

        i64 share = Fold::identity;
        for (u64 i = lane; i < bundles; i += lanes) {
            Place at = job.advance(first, i, 0, (int)folded_axes - 1);
            u64 codes = read_bits(job.src.base, at.src, whole);
            for (int left = (int)bundle; left > 0; left--, codes >>= element.width)
                share = Fold::fold(share, integer_of(element, codes & low_bits(element.width)));
        }

        i64 *total = (i64 *)(job.dst.base + (first.dst >> 3));
        if (lanes == 1)
            *total = Fold::fold(*total, share);
        else
            Fold::fold_atomically(total, share);
    }
};
