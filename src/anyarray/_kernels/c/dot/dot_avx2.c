/* Sums of products in float32 with AVX2 and FMA. Codes are decoded in registers.
 *
 * A vector of 32 bytes is 8 words of codes. Each step takes the next code of every word, so
 * elements come in a shuffled order. Weights and sums are kept in that order.
 */
#include "dot.h"

#ifdef ANYARRAY_AVX2
#include <immintrin.h>

#if defined(__GNUC__) || defined(__clang__)
#include <cpuid.h>
#define FMA __attribute__((target("avx2,fma")))
#else
#include <intrin.h>
#define FMA
#endif

/* A virtual machine may hide FMA, and makes asking slow. */
static bool has_fma(void)
{
    enum { HAS_FMA = 1 << 12, ASKED = 1 };
    static _Atomic int features;
    if (!features) {
        int r[4];
#if defined(__GNUC__) || defined(__clang__)
        __cpuid_count(1, 0, r[0], r[1], r[2], r[3]);
#else
        __cpuidex(r, 1, 0);
#endif
        features = r[2] | ASKED;
    }
    return features & HAS_FMA;
}

/* How a code becomes its value. COUNTING is for consecutive integers of up to 4 bits. */
typedef enum { COUNTING, COUNTING_BYTES, SMALL_TABLE, LARGE_TABLE } Decoding;

/* To count, a code is left where it lies, in the fraction of a float whose exponent gives its
 * lowest bit a weight of 1. One AND makes that float, and one subtraction the value. */
typedef struct {
    int width;
    int flip;          /* the bits of a byte to invert, so that codes count from the lowest value */
    int masks[4];      /* for each of the lowest codes of a word: its bits, and that exponent */
    float biases[4];   /* what to subtract */
    float values[256]; /* repeated, so that the bits above a code do not matter */
} Decoder;

enum { AHEAD = 1024 }; /* bytes between what is read and what is prefetched */

static Decoding prepare(Decoder *decoder, const Factor *factor)
{
    int width = factor->run.width, codes = 1 << width;
    const double *values = factor->values;
    int flip = values[codes / 2] < values[0] ? codes / 2 : 0;
    int lowest = values[flip] >= -256 && values[flip] <= 256 ? (int)values[flip] : 0;
    bool counts = true;
    for (int i = 0; i < 256; i++) {
        int code = i & (codes - 1);
        decoder->values[i] = (float)values[code];
        counts &= values[code] == lowest + (code ^ flip);
    }
    for (int i = 0; i < 4; i++) {
        int place = i * width % 16;
        decoder->masks[i] = (127 + 23 - place) << 23 | (codes - 1) << place;
        decoder->biases[i] = (float)((1 << (23 - place)) - lowest);
    }
    decoder->width = width;
    decoder->flip = flip * (255 / (codes - 1));
    return width == 8 ? counts ? COUNTING_BYTES : LARGE_TABLE : counts ? COUNTING : SMALL_TABLE;
}

/* For each place in the shuffled order of one vector, the index of its element. */
static void shuffle(uint8_t *order, Run run)
{
    int steps = 32 / run.width, mirror = run.big ? 8 / run.width - 1 : 0;
    for (int place = 0; place < 8 * steps; place++)
        order[place] = (uint8_t)(place % 8 * steps + (place / 8 ^ mirror));
}

FMA TEMPLATE __m256i load_codes(const uint8_t *p, const Decoder *decoder, Decoding how)
{
    __m256i codes = _mm256_loadu_si256((const __m256i *)p);
    prefetch(p, AHEAD);
    __m256i flip = _mm256_set1_epi8((char)decoder->flip);
    return how <= COUNTING_BYTES ? _mm256_xor_si256(codes, flip) : codes;
}

/* The values of the next codes, of which this is step `i` of 4. Used codes are shifted out. */
FMA TEMPLATE __m256 take(__m256i *words, int i, const Decoder *decoder, Decoding how)
{
    int bits = decoder->width;
    int at_once = how == COUNTING ? 4 : how == COUNTING_BYTES ? 2 : 1;
    __m256i all = *words;
    if ((i + 1) % at_once == 0)
        *words = _mm256_srlv_epi32(all, _mm256_set1_epi32(at_once * bits));
    if (how <= COUNTING_BYTES) {
        all = _mm256_or_si256(all, _mm256_set1_epi32(0xFF << 23));
        all = _mm256_and_si256(all, _mm256_set1_epi32(decoder->masks[i]));
        return _mm256_sub_ps(_mm256_castsi256_ps(all), _mm256_set1_ps(decoder->biases[i]));
    }
    if (how == LARGE_TABLE) {
        __m256i codes = _mm256_and_si256(all, _mm256_set1_epi32(255));
        return _mm256_i32gather_ps(decoder->values, codes, 4);
    }
    __m256 low = _mm256_permutevar8x32_ps(_mm256_loadu_ps(decoder->values), all);
    if (bits < 4)
        return low;
    __m256 high = _mm256_permutevar8x32_ps(_mm256_loadu_ps(decoder->values + 8), all);
    return _mm256_blendv_ps(low, high, _mm256_castsi256_ps(_mm256_slli_epi32(all, 28)));
}

FMA TEMPLATE double sum_of_lanes(__m256 x)
{
    double lanes[4];
    _mm256_storeu_pd(lanes, _mm256_add_pd(_mm256_cvtps_pd(_mm256_castps256_ps128(x)),
                                          _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1))));
    return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

/* `count` elements from `start`, of lines `first` to `last`. `shuffled` holds the weights if the
 * sums go along lines, and the sums if they go across. */
FMA TEMPLATE void multiply(const Plane *plane, const Decoder *restrict decoder, int64_t first,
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
                    __m256 by = !weighted ? take(&y, i, decoder, how)
                                : across  ? weight
                                          : _mm256_load_ps(p);
                    __m256 value = take(&x, i, decoder, how);
                    if (across)
                        _mm256_store_ps(p, _mm256_fmadd_ps(value, by, _mm256_load_ps(p)));
                    else
                        sums[i] = _mm256_fmadd_ps(value, by, sums[i]);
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
#define BY_LAYOUT(how)                                                                 \
    (plane->across ? weighted ? MULTIPLY(how, true, true) : MULTIPLY(how, true, false) \
     : weighted    ? MULTIPLY(how, false, true)                                        \
                   : MULTIPLY(how, false, false))

FMA static void multiply_block(const Plane *plane, const Decoder *restrict decoder, int64_t first,
                                int64_t last, int64_t start, int count, float *restrict shuffled,
                                Decoding how, bool weighted)
{
    how == COUNTING         ? BY_LAYOUT(COUNTING)
    : how == COUNTING_BYTES ? BY_LAYOUT(COUNTING_BYTES)
    : how == SMALL_TABLE    ? BY_LAYOUT(SMALL_TABLE)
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
    /* Shuffling weights pays only if many lines use them. */
    bool weighted = has_weights(plane) && !(plane->lines < 32 && are_alike(a, b));
    if (!plane->single || !has_byte_lines(a) || !(weighted || are_alike(a, b)) || !has_fma())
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
            for (int i = 0; i < count && weighted; i += group)
                for (int place = 0; place < group; place++)
                    shuffled[i + place] = (float)value_at(b, b->run, start + i + order[place]);
            multiply_block(plane, &decoder, 0, plane->lines, start, count, shuffled, how, weighted);
            continue;
        }
        for (int64_t first = 0; first < plane->lines; first += SINGLE_TERMS) {
            int64_t last = smaller(first + SINGLE_TERMS, plane->lines);
            memset(shuffled, 0, sizeof(float) * (size_t)count);
            multiply_block(plane, &decoder, first, last, start, count, shuffled, how, weighted);
            for (int i = 0; i < count; i += group)
                for (int place = 0; place < group; place++)
                    plane->sums[start + i + order[place]] += shuffled[i + place];
        }
    }
    return length;
}

#endif
