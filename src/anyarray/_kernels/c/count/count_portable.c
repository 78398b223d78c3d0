/* The loops of `subsets.h` in plain C, on one word at a time. */
#include "count.h"

#define TARGET

typedef uint64_t Lanes;

TEMPLATE Lanes add_bytes(Lanes x) { return x * 0x0101010101010101 >> 56; }

TEMPLATE int count_ones(uint64_t x)
{
    x -= x >> 1 & 0x5555555555555555;
    x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
    return (int)add_bytes((x + (x >> 4)) & 0x0F0F0F0F0F0F0F0F);
}

#include "subsets.h"

const Counters portable_counters = {along, across, 8 * VECTOR, NULL};
