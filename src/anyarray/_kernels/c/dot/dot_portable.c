/* Sums of products in any layout, in float64: part of a line is decoded, and then multiplied. */
#include "dot.h"

enum { PART = 512 }; /* elements; both operands' values stay in the first cache */
enum { LANES = 8 };  /* separate sums, which the compiler may then keep in vectors */

void tabulate_bytes(Factor *factor, double *by_byte)
{
    Run run = factor->run;
    if (!factor->values || !is_dense(run) || 8 % run.width)
        return;
    factor->by_byte = by_byte;
    for (int byte = 0; byte < 256; byte++) {
        for (int bit = 0; bit < 8; bit += run.width) {
            int shift = run.big ? 8 - run.width - bit : bit;
            *by_byte++ = factor->values[(uint64_t)byte >> shift & low_bits(run.width)];
        }
    }
}

TEMPLATE int decode_bytes(double *restrict out, const uint8_t *in, int count, const double *by_byte,
                          int per_byte)
{
    for (int i = 0; i < count / per_byte; i++)
        memcpy(out + i * per_byte, by_byte + in[i] * per_byte, sizeof(double) * (size_t)per_byte);
    return count - count % per_byte;
}

static void decode(double *out, const Factor *factor, int64_t line, int64_t start, int count)
{
    Run run = skip(line_of(factor, line), start);
    const double *table = factor->by_byte;
    int i = 0;
    if (table && run.bit % run.width == 0) {
        for (; i < count && (run.bit + i * run.width) & 7; i++)
            out[i] = value_at(factor, run, i);
        const uint8_t *in = first_byte(skip(run, i));
        i += run.width == 1   ? decode_bytes(out + i, in, count - i, table, 8)
             : run.width == 2 ? decode_bytes(out + i, in, count - i, table, 4)
             : run.width == 4 ? decode_bytes(out + i, in, count - i, table, 2)
                              : decode_bytes(out + i, in, count - i, table, 1);
    }
    for (; i < count; i++)
        out[i] = value_at(factor, run, i);
}

static double sum_of_products(const double *a, const double *b, int count)
{
    double lanes[LANES] = {0}, sum = 0;
    for (; count >= LANES; count -= LANES, a += LANES, b += LANES)
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += a[lane] * b[lane];
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    for (int lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

void dot_rest(const Plane *plane, int64_t start)
{
    double a[PART], b[PART];
    bool weighted = has_weights(plane);
    for (; start < plane->length; start += PART) {
        int count = (int)smaller(PART, plane->length - start);
        for (int64_t line = 0; line < plane->lines; line++) {
            decode(a, &plane->a, line, start, count);
            if (!weighted || plane->across || line == 0)
                decode(b, &plane->b, line, start, weighted && plane->across ? 1 : count);
            if (!plane->across)
                plane->sums[line] += sum_of_products(a, b, count);
            else if (weighted)
                for (int i = 0; i < count; i++)
                    plane->sums[start + i] += a[i] * b[0];
            else
                for (int i = 0; i < count; i++)
                    plane->sums[start + i] += a[i] * b[i];
        }
    }
}
