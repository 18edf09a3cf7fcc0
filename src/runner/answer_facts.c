#include "runner/answer_facts.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Sizes are counted by the top bits of their doubles: 16 bins to each power of two. */
enum { BIN_SHIFT = 48, BINS = 1 << 15, MASK_SHARE = 4 };
static const double LEAST_MASK = 99;

typedef struct {
    uint64_t count;
    double sum;
} bin;

ks_element ks_element_of(ks_scalar scalar)
{
    bool is_signed = scalar == KS_TYPE_INT8 || scalar == KS_TYPE_INT16 || scalar == KS_TYPE_INT32 ||
                     scalar == KS_TYPE_INT64;
    return (ks_element){scalar == KS_TYPE_BFLOAT16   ? KS_BRAIN_FLOAT
                        : scalar == KS_TYPE_FP8_E4M3 ? KS_E4M3
                        : ks_scalar_is_float(scalar) ? KS_IEEE
                        : is_signed                  ? KS_SIGNED
                                                     : KS_UNSIGNED,
                        (int)ks_scalar_bytes(scalar)};
}

static size_t bin_of(double size)
{
    uint64_t bits = 0;
    memcpy(&bits, &size, sizeof bits);
    return bits >> BIN_SHIFT;
}

/* The scale is the median size of the `count` answers in the bins: unlike a mean, one huge answer
 * cannot make it excuse errors in all the others. Nor may a mask or a sentinel. So where the median
 * is large, and a quarter of the answers lie right beside it, the smaller ones decide. */
static double scale_of(const bin *bins, uint64_t count)
{
    size_t at = 0;
    uint64_t below = 0;
    for (; 2 * (below + bins[at].count) < count; at++)
        below += bins[at].count;
    double median = count ? fmin(bins[at].sum, DBL_MAX) / (double)bins[at].count : 0;
    if (median < LEAST_MASK)
        return median;
    uint64_t alike = bins[at - 1].count + bins[at].count + bins[at + 1].count;
    below -= bins[at - 1].count;
    return below > 0 && alike > 1 && alike * MASK_SHARE >= count ? scale_of(bins, below) : median;
}

ks_answer ks_answer_of(const ks_array *array, const uint8_t *skip)
{
    ks_answer answer = {.scalar = array->scalar, .count = array->count, .reference_ms = NAN};
    ks_element type = ks_element_of(array->scalar);
    bin *bins = ks_alloc(BINS, sizeof *bins);
    uint64_t sized = 0;
    ks_u64 first = 0;
    bool varies = false;
    double squares = 0;
    for (size_t i = 0; i < array->count; i++) {
        if (skip && skip[i])
            continue;
        ks_u64 bits = ks_check_bits((uintptr_t)array->items, type.bytes, i);
        first = answer.written++ ? first : bits;
        varies |= bits != first;
        double size = fabs(ks_check_number(type, bits));
        answer.not_finite += !isfinite(size);
        if (size == 0 || !isfinite(size))
            continue;
        squares += size * size;
        bin *own = &bins[bin_of(size)];
        own->count++;
        own->sum += size;
        sized++;
    }
    answer.is_constant = answer.written > 1 && !varies;
    answer.scale = scale_of(bins, sized);
    answer.norm = sqrt(squares);
    free(bins);
    return answer;
}

long double ks_sum_of(const ks_array *array, const uint8_t *skip)
{
    long double sum = 0;
    for (size_t i = 0; i < array->count; i++) {
        ks_value number = ks_scalar_load(array->scalar, array->items, i);
        if (!skip || !skip[i])
            sum += number.kind == KS_FLOAT ? (long double)number.f : (long double)number.i;
    }
    return sum;
}
