// Sums of products. An item is one lane of one sum, and writes its share to a place of its own,
// so that the result does not depend on the order in which threads finish.

struct Dot {
    const double *a_values, *b_values; // of each code, or null for floats
    double *shares;                    // one for each item
    u64 lanes, totals;
    i64 lanes_adjoin; // whether adjacent memory goes to one sum, rather than to adjacent ones

    static INLINE double value(const Side &side, const double *values, i64 bit)
    {
        u64 code = read_bits(side.base, bit, side.format());
        return values ? values[code] : side.width == 32 ? widen((u32)code) : bit_cast<double>(code);
    }

    // A `Job` calls the first operand `dst`, and the second `src`.
    INLINE void operator()(const Job &job, u64 item) const
    {
        u64 lane = lanes_adjoin ? item % lanes : item / totals;
        u64 which = lanes_adjoin ? item / lanes : item % totals;
        Place first = job.advance(job.start(), which, 1, 2);
        Axis terms = job.axes[0];
        double share = 0;
        for (i64 i = (i64)lane; i < (i64)terms.size; i += (i64)lanes)
            share += value(job.dst, a_values, first.dst + i * terms.dst) *
                     value(job.src, b_values, first.src + i * terms.src);
        shares[lane * totals + which] = share;
    }
};
