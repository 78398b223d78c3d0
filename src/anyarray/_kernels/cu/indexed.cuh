// Rows chosen by an array of offsets. Only the GPU sees those, so they may fall on any bit.

struct Gather {
    const i64 *offsets; // bits, one for each row
    i64 shares_bytes;   // as in `General`

    INLINE void operator()(const Job &job, u64 item) const
    {
        Place at = job.locate(item);
        u64 code = read_bits(job.src.base, at.src + offsets[at.row], job.src.format());
        if (shares_bytes)
            write_bits(job.dst.base, at.dst, job.dst.format(), code);
        else
            write_bytes(job.dst.base, at.dst, job.dst.format(), code);
    }
};

// A gather whose results adjoin along the indexed axis, as those of `x[:, index]` do. An item is a
// bundle of them that is written at once, and adjacent threads have adjacent bundles.
struct Pick {
    const i64 *offsets;
    i64 shares_bytes;
    i64 count, bundle; // elements along that axis, and in a full bundle

    INLINE void operator()(const Job &job, u64 item) const
    {
        Place at = job.locate(item);
        Format all = job.dst.format();
        i64 first = (i64)(item % job.axes[0].size) * bundle;
        int width = all.width, length = (int)(count - first < bundle ? count - first : bundle);
        u64 codes = 0;
        for (int i = 0; i < length; i++)
            codes |= read_bits(job.src.base, at.src + offsets[first + i], job.src.format())
                     << width * (all.big ? length - 1 - i : i);
        all.width *= length;
        if (shares_bytes)
            write_bits(job.dst.base, at.dst, all, codes);
        else
            write_bytes(job.dst.base, at.dst, all, codes);
    }
};

// Two rows scattered to one place would mix their bits, so only the last is written, as on a CPU.
// This hash table finds it. It is at most half full, and probed linearly.
struct LastRows {
    const i64 *offsets;
    u64 *slots;     // 1 + the last row that has some offset, or 0 if vacant
    i64 slot_width; // there are 2**slot_width slots

    INLINE u64 first_slot(u64 row) const
    {
        return (u64)offsets[row] * 0x9E3779B97F4A7C15ull >> (64 - slot_width); // Fibonacci hashing
    }

    INLINE u64 next_slot(u64 slot) const { return (slot + 1) & low_bits((int)slot_width); }

    INLINE void enter(u64 row) const
    {
        for (u64 slot = first_slot(row);; slot = next_slot(slot)) {
            u64 held = atomicCAS(slots + slot, 0ull, row + 1);
            if (held == 0)
                return;
            if (offsets[held - 1] == offsets[row]) {
                atomicMax(slots + slot, row + 1);
                return;
            }
        }
    }

    INLINE bool is_last(u64 row) const
    {
        u64 slot = first_slot(row);
        while (offsets[slots[slot] - 1] != offsets[row])
            slot = next_slot(slot);
        return slots[slot] == row + 1;
    }
};

// An item is one row.
struct Elect {
    LastRows rows;

    INLINE void operator()(const Job &, u64 item) const { rows.enter(item); }
};

struct Scatter {
    LastRows rows;

    INLINE void operator()(const Job &job, u64 item) const
    {
        Place at = job.locate(item);
        if (!rows.is_last(at.row))
            return;
        u64 code = read_bits(job.src.base, at.src, job.src.format());
        write_bits(job.dst.base, at.dst + rows.offsets[at.row], job.dst.format(), code);
    }
};
