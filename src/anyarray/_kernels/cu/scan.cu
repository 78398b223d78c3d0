// A scan in passes. `cuda_scan.py` defines `Element`, `Total` and `Op` before this.
//
// Each lane is cut into chunks, and a thread takes one. The first pass folds every chunk to a
// total. The totals are scanned, in the same way. The last pass scans each chunk, from the total
// before it.

struct Lanes {
    i64 outer, length, inner; // the array is dense, and the scan runs along its middle axis
    i64 chunk, chunks;        // elements in a chunk, and chunks in a lane
    i64 starts_per_lane, reverse, exclusive;
};

// One thread's chunk. Steps count along the scan, so in reverse step 0 is the last index.
struct Chunk {
    const Lanes &lanes;
    i64 lane, column, number;

    INLINE Chunk(const Lanes &lanes, i64 item)
        : lanes(lanes), lane(item / lanes.inner / lanes.chunks), column(item % lanes.inner),
          number(item / lanes.inner % lanes.chunks)
    {
    }

    INLINE i64 first() const { return number * lanes.chunk; }
    INLINE i64 stop() const
    {
        return first() + lanes.chunk < lanes.length ? first() + lanes.chunk : lanes.length;
    }
    INLINE i64 index(i64 step) const { return lanes.reverse ? lanes.length - 1 - step : step; }
    INLINE i64 place(i64 index) const
    {
        return (lane * lanes.length + index) * lanes.inner + column;
    }

    // Going backwards, a segment is entered just below the start of the next one.
    INLINE bool enters(const u8 *starts, i64 step) const
    {
        i64 flag = index(step) + lanes.reverse;
        return step == 0 || (starts && starts[lanes.starts_per_lane ? place(flag) : flag]);
    }
};

#define FOR_EACH_CHUNK(item)                                                                  \
    for (i64 item = (i64)blockIdx.x * blockDim.x + threadIdx.x;                               \
         item < lanes.outer * lanes.chunks * lanes.inner; item += (i64)gridDim.x * blockDim.x)

extern "C" __global__ void anyarray_fold_chunks(
    const Lanes lanes, const Element *src, const u8 *starts, Total *totals, u8 *entered)
{
    FOR_EACH_CHUNK(item) {
        Chunk chunk(lanes, item);
        Total total{};
        bool any = false;
        for (i64 step = chunk.first(); step < chunk.stop(); step++) {
            Total value = Total(src[chunk.place(chunk.index(step))]);
            bool enters = chunk.enters(starts, step);
            total = enters || step == chunk.first() ? value : Op::fold(total, value);
            any |= enters;
        }
        totals[item] = total;
        entered[item] = any;
    }
}

extern "C" __global__ void anyarray_scan_chunks(const Lanes lanes, const Element *src,
    const u8 *starts, const Total *totals, const Element identity, Element *dst)
{
    FOR_EACH_CHUNK(item) {
        Chunk chunk(lanes, item);
        Total total = chunk.number ? totals[item - lanes.inner] : Total{};
        for (i64 step = chunk.first(); step < chunk.stop(); step++) {
            i64 place = chunk.place(chunk.index(step));
            Total value = Total(src[place]), before = total;
            bool enters = chunk.enters(starts, step);
            total = enters ? value : Op::fold(before, value);
            dst[place] = !lanes.exclusive ? Element(total) : enters ? identity : Element(before);
        }
    }
}
