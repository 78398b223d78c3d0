// Rows of adjacent elements. An item is a group of them that fills whole bytes on both sides, so
// it needs no atomics, and adjacent threads have adjacent groups, so their accesses coalesce.
// Every loop here is unrolled, which leaves constant shifts and keeps a group in registers.

// One access to memory. Its alignment lets the compiler use a single vector instruction.
template <int BYTES> struct alignas(BYTES) Access { u32 parts[BYTES / 4]; };
template <> struct Access<2> { u16 parts[1]; };
template <> struct Access<1> { u8 parts[1]; };

// `COUNT` elements that are loaded or stored `UNIT` bytes at a time.
template <int COUNT, int UNIT, int WIDTH, bool BIG, Kind KIND> struct Group {
    static constexpr int count = COUNT, bytes = COUNT * WIDTH / 8;
    static_assert(COUNT * WIDTH % (8 * UNIT) == 0, "a group is a whole number of accesses");

    u32 words[(bytes + 3) / 4] = {}; // as they lie in memory

    static INLINE Format format() { return {WIDTH, BIG, KIND}; }

    INLINE void load(const u8 *p)
    {
#pragma unroll
        for (int byte = 0; byte < bytes; byte += UNIT) {
            Access<UNIT> access = *(const Access<UNIT> *)(p + byte);
#pragma unroll
            for (int i = 0; 4 * i < UNIT; i++)
                words[byte / 4 + i] |= (u32)access.parts[i] << 8 * (byte % 4);
        }
    }

    INLINE void store(u8 *p) const
    {
#pragma unroll
        for (int byte = 0; byte < bytes; byte += UNIT) {
            Access<UNIT> access;
#pragma unroll
            for (int i = 0; 4 * i < UNIT; i++)
                access.parts[i] = words[byte / 4 + i] >> 8 * (byte % 4);
            *(Access<UNIT> *)(p + byte) = access;
        }
    }

    INLINE u64 get(int index) const
    {
        int bit = index * WIDTH;
        u64 code = 0;
#pragma unroll
        for (int i = bit / 32; 32 * i < bit + WIDTH; i++)
            code |= shifted(ordered(format(), words[i]), place_of_cell(format(), bit, i, 32));
        return code & low_bits(WIDTH);
    }

    INLINE void set(int index, u64 code)
    {
        int bit = index * WIDTH;
        code &= low_bits(WIDTH);
#pragma unroll
        for (int i = bit / 32; 32 * i < bit + WIDTH; i++)
            words[i] |= ordered(format(), (u32)shifted(code, -place_of_cell(format(), bit, i, 32)));
    }
};

// If `BACKWARDS`, the source's elements run down through memory.
template <class Operation, class Dst, class Src, bool BACKWARDS> struct Dense {
    static_assert(Dst::count == Src::count, "groups correspond");

    Operation operation;

    INLINE void operator()(const Job &job, u64 item) const
    {
        Place at = job.locate(item);
        Dst dst;
        Src src;
        constexpr int last = Src::count - 1;
        src.load(job.src.base + ((at.src - BACKWARDS * last * Src::format().width) >> 3));
#pragma unroll
        for (int i = 0; i < Src::count; i++)
            dst.set(i, operation(Dst::format(), Src::format(), src.get(BACKWARDS ? last - i : i)));
        dst.store(job.dst.base + (at.dst >> 3));
    }
};
