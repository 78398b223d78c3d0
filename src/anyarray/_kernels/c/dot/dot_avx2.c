/* Sums of products in float32 with AVX2. Codes go from memory to the multiplier in registers.
 *
 * A vector of 32 bytes is 8 words of codes. Each step takes the lowest code of every word and
 * shifts it out, so elements come in a shuffled order. Weights and sums are kept in that order.
 */
#include "dot.h"

#ifdef ANYARRAY_AVX2
#include <immintrin.h>

/* How a code becomes its value: by arithmetic, or from a table in registers or in memory. */
typedef enum { COUNTING, SMALL_TABLE, LARGE_TABLE } Decoding;

typedef struct {
    int width, flip, lowest; /* COUNTING: the value is (code ^ flip) + lowest */
    float values[256];       /* repeated, so that the bits above a code do not matter */
} Decoder;

enum { AHEAD = 1024 }; /* bytes between what is read and what is prefetched */

static Decoding prepare(Decoder *decoder, const Factor *factor)
{
    int width = factor->run.width, codes = 1 << width;
    const double *values = factor->values;
    int flip = values[codes / 2] < values[0] ? codes / 2 : 0;
    bool counts = values[flip] >= -256 && values[flip] <= 256;
    int lowest = counts ? (int)values[flip] : 0;
    for (int code = 0; code < 256; code++) {
        decoder->values[code] = (float)values[code % codes];
        counts = counts && values[code % codes] == (code % codes ^ flip) + lowest;
    }
    decoder->width = width;
    decoder->flip = flip * (255 / (codes - 1)); /* in every code of a byte */
    decoder->lowest = lowest;
    return counts ? COUNTING : width <= 4 ? SMALL_TABLE : LARGE_TABLE;
}

/* For each place in the shuffled order of one vector, the index of its element. */
static void shuffle(uint8_t *order, Run run)
{
    int steps = 32 / run.width, mirror = run.big ? 8 / run.width - 1 : 0;
    for (int place = 0; place < 8 * steps; place++)
        order[place] = (uint8_t)(place % 8 * steps + (place / 8 ^ mirror));
}

AVX2 TEMPLATE __m256i load_codes(const uint8_t *p, const Decoder *decoder, Decoding how)
{
    __m256i codes = _mm256_loadu_si256((const __m256i *)p);
    prefetch(p, AHEAD);
    return how == COUNTING ? _mm256_xor_si256(codes, _mm256_set1_epi8((char)decoder->flip)) : codes;
}

/* The values of the lowest codes, which are then shifted out. */
AVX2 TEMPLATE __m256 take(__m256i *words, const Decoder *decoder, Decoding how)
{
    __m256i all = *words, codes = _mm256_and_si256(all, _mm256_set1_epi32((1 << decoder->width) - 1));
    *words = _mm256_srlv_epi32(all, _mm256_set1_epi32(decoder->width));
    if (how == COUNTING)
        return _mm256_cvtepi32_ps(_mm256_add_epi32(codes, _mm256_set1_epi32(decoder->lowest)));
    if (how == LARGE_TABLE)
        return _mm256_i32gather_ps(decoder->values, codes, 4);
    __m256 low = _mm256_permutevar8x32_ps(_mm256_loadu_ps(decoder->values), all);
    if (decoder->width < 4)
        return low;
    __m256 high = _mm256_permutevar8x32_ps(_mm256_loadu_ps(decoder->values + 8), all);
    return _mm256_blendv_ps(low, high, _mm256_castsi256_ps(_mm256_slli_epi32(all, 28)));
}

AVX2 TEMPLATE double sum_of_lanes(__m256 x)
{
    double lanes[4];
    _mm256_storeu_pd(lanes, _mm256_add_pd(_mm256_cvtps_pd(_mm256_castps256_ps128(x)),
                                          _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1))));
    return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

/* `count` elements from `start`, of lines `first` to `last`. `shuffled` holds the weights if the
 * sums go along lines, and the sums if they go across. */
AVX2 TEMPLATE void multiply(const Plane *plane, const Decoder *restrict decoder, int64_t first,
                            int64_t last, int64_t start, int count, float *restrict shuffled,
                            Decoding how, bool across, bool weighted)
{
    int steps = 32 / decoder->width;
    for (int64_t line = first; line < last; line++) {
        const uint8_t *a = first_byte(skip(line_of(&plane->a, line), start));
        const uint8_t *b = weighted ? a : first_byte(skip(line_of(&plane->b, line), start));
        __m256 weight = _mm256_setzero_ps(), sums[4] = {weight, weight, weight, weight};
        if (across && weighted)
            weight = _mm256_set1_ps((float)value_at(&plane->b, line_of(&plane->b, line), 0));
        for (float *p = shuffled; p < shuffled + count; a += 32, b += 32) {
            __m256i x = load_codes(a, decoder, how), y = weighted ? x : load_codes(b, decoder, how);
            for (int step = 0; step < steps; step += 4) {
                for (int i = 0; i < 4; i++, p += 8) {
                    __m256 by = !weighted ? take(&y, decoder, how)
                                : across  ? weight
                                          : _mm256_load_ps(p);
                    __m256 product = _mm256_mul_ps(take(&x, decoder, how), by);
                    if (across)
                        _mm256_store_ps(p, _mm256_add_ps(_mm256_load_ps(p), product));
                    else
                        sums[i] = _mm256_add_ps(sums[i], product);
                }
            }
        }
        if (!across)
            plane->sums[line] += sum_of_lanes(_mm256_add_ps(_mm256_add_ps(sums[0], sums[1]),
                                                            _mm256_add_ps(sums[2], sums[3])));
    }
}

#define MULTIPLY(how, across, weighted) \
    multiply(plane, decoder, first, last, start, count, shuffled, how, across, weighted)
#define BY_LAYOUT(how)                                                                  \
    (plane->across ? weighted ? MULTIPLY(how, true, true) : MULTIPLY(how, true, false) \
     : weighted    ? MULTIPLY(how, false, true)                                         \
                   : MULTIPLY(how, false, false))

AVX2 static void multiply_block(const Plane *plane, const Decoder *restrict decoder, int64_t first,
                                int64_t last, int64_t start, int count, float *restrict shuffled,
                                Decoding how)
{
    bool weighted = has_weights(plane);
    how == COUNTING      ? BY_LAYOUT(COUNTING)
    : how == SMALL_TABLE ? BY_LAYOUT(SMALL_TABLE)
                         : BY_LAYOUT(LARGE_TABLE);
}

static bool are_alike(const Factor *a, const Factor *b)
{
    return has_byte_lines(b) && a->run.width == b->run.width && a->run.big == b->run.big &&
           !memcmp(a->values, b->values, sizeof(double) << a->run.width);
}

int64_t dot_avx2(const Plane *plane)
{
    const Factor *a = &plane->a, *b = &plane->b;
    if (!plane->single || !has_byte_lines(a) || !(has_weights(plane) || are_alike(a, b)))
        return 0;
    Decoder decoder;
    Decoding how = prepare(&decoder, a);
    uint8_t order[256];
    shuffle(order, a->run);
    _Alignas(32) float shuffled[CHUNK];
    int group = 256 / a->run.width; /* elements in a vector */
    int64_t length = plane->length - plane->length % group;

    for (int64_t start = 0; start < length; start += CHUNK) {
        int count = (int)smaller(CHUNK, length - start);
        if (!plane->across) {
            for (int i = 0; i < count && has_weights(plane); i++)
                shuffled[i] = (float)value_at(b, b->run, start + (i & -group) + order[i & (group - 1)]);
            multiply_block(plane, &decoder, 0, plane->lines, start, count, shuffled, how);
            continue;
        }
        for (int64_t first = 0; first < plane->lines; first += SINGLE_TERMS) {
            int64_t last = smaller(first + SINGLE_TERMS, plane->lines);
            memset(shuffled, 0, sizeof(float) * (size_t)count);
            multiply_block(plane, &decoder, first, last, start, count, shuffled, how);
            for (int i = 0; i < count; i++)
                plane->sums[start + (i & -group) + order[i & (group - 1)]] += shuffled[i];
        }
    }
    return length;
}

#endif
