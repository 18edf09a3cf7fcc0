/* How memory is checked, one element at a time. This is both C and CUDA C++, so that every device
 * gives the same verdicts. It includes nothing, for NVRTC's sake. */
#ifndef KS_BACKEND_CHECKS_H
#define KS_BACKEND_CHECKS_H

#ifdef __CUDACC__
#define KS_CHECK static __device__ inline
#else
#define KS_CHECK static inline
#endif

typedef unsigned long long ks_u64;

/* KS_IEEE in one byte is E5M2, the top of a half. */
typedef enum { KS_UNSIGNED, KS_SIGNED, KS_IEEE, KS_BRAIN_FLOAT, KS_E4M3 } ks_encoding;

typedef struct {
    int encoding; /* a ks_encoding */
    int bytes;
} ks_element;

typedef struct {
    ks_u64 address, bytes;
} ks_region;

enum { KS_REGION_BATCH = 32 };

typedef struct {
    ks_region regions[KS_REGION_BATCH];
} ks_region_batch;

typedef struct {
    ks_u64 found, expected; /* addresses of `count` elements each */
    ks_u64 skip; /* 0, or the address of a byte for each element: nonzero is not compared */
    ks_u64 count;
    /* So many more elements follow in `found`. Those, and the skipped ones, are only counted if
     * they have changed: from the elements at `start`, or from all ones if that is 0. */
    ks_u64 beyond, start;
    ks_element found_type, expected_type;
    double rtol, atol; /* an element passes within atol + rtol * |expected| */
} ks_comparison;

/* Starts as zeros. */
typedef struct {
    ks_u64 wrong;          /* elements that did not pass */
    ks_u64 first_from_end; /* count minus the index of the first of them */
    double max_error;      /* infinite when a number was expected and none was found */
    double squared_error;
    ks_u64 unchecked; /* elements that were written, but not compared */
} ks_difference;

enum { KS_MAX_AXES = 16 };

/* Packs the elements of a strided array, in C's order. */
typedef struct {
    ks_u64 to, from, count;
    int bytes, axes;
    ks_u64 shape[KS_MAX_AXES], strides[KS_MAX_AXES]; /* in elements */
} ks_gathering;

KS_CHECK ks_u64 ks_check_bits(ks_u64 address, int bytes, ks_u64 index)
{
    switch (bytes) {
    case 1:
        return ((const unsigned char *)address)[index];
    case 2:
        return ((const unsigned short *)address)[index];
    case 4:
        return ((const unsigned int *)address)[index];
    default:
        return ((const ks_u64 *)address)[index];
    }
}

KS_CHECK void ks_check_store(ks_u64 address, int bytes, ks_u64 index, ks_u64 bits)
{
    switch (bytes) {
    case 1:
        ((unsigned char *)address)[index] = (unsigned char)bits;
        break;
    case 2:
        ((unsigned short *)address)[index] = (unsigned short)bits;
        break;
    case 4:
        ((unsigned int *)address)[index] = (unsigned int)bits;
        break;
    default:
        ((ks_u64 *)address)[index] = bits;
    }
}

KS_CHECK void ks_check_gather(const ks_gathering *g, ks_u64 index)
{
    ks_u64 place = 0;
    ks_u64 rest = index;
#ifdef __CUDACC__
#pragma unroll 1
#endif
    for (int axis = g->axes - 1; axis >= 0; axis--) {
        place += rest % g->shape[axis] * g->strides[axis];
        rest /= g->shape[axis];
    }
    ks_check_store(g->to, g->bytes, index, ks_check_bits(g->from, g->bytes, place));
}

KS_CHECK double ks_check_float(unsigned int bits)
{
    union {
        unsigned int bits;
        float number;
    } both = {bits};
    return both.number;
}

KS_CHECK double ks_check_double(ks_u64 bits)
{
    union {
        ks_u64 bits;
        double number;
    } both = {bits};
    return both.number;
}

KS_CHECK double ks_check_half(ks_u64 bits)
{
    /* Move the fields into a float, whose exponent is biased by 112 more. */
    unsigned int moved = (unsigned int)((bits & 0x8000) << 16 | (bits & 0x7fff) << 13);
    if ((bits & 0x7c00) == 0x7c00)
        return ks_check_float(moved | 0x7f800000);
    return ks_check_float(moved) * 5192296858534827628530496329220096.0; /* 2 ** 112 */
}

/* An integer's bits, widened to 64 with its sign. */
KS_CHECK ks_u64 ks_check_widen(ks_element type, ks_u64 bits)
{
    ks_u64 sign = 1ULL << (8 * type.bytes - 1);
    return type.encoding == KS_SIGNED ? (bits ^ sign) - sign : bits;
}

KS_CHECK double ks_check_number(ks_element type, ks_u64 bits)
{
    if (type.encoding == KS_UNSIGNED)
        return (double)bits;
    if (type.encoding == KS_SIGNED)
        return (double)(long long)ks_check_widen(type, bits);
    if (type.encoding == KS_BRAIN_FLOAT)
        return ks_check_float((unsigned int)bits << 16);
    if (type.bytes == 8)
        return ks_check_double(bits);
    if (type.bytes == 4)
        return ks_check_float((unsigned int)bits);
    if (type.encoding == KS_E4M3) /* a half whose exponent is biased by 8 less */
        return (bits & 0x7f) == 0x7f ? ks_check_float(0x7fc00000)
                                     : ks_check_half((bits & 0x80) << 8 | (bits & 0x7f) << 7) * 256;
    return ks_check_half(type.bytes == 1 ? bits << 8 : bits);
}

KS_CHECK int ks_check_skips(const ks_comparison *c, ks_u64 index)
{
    return index >= c->count || (c->skip && ((const unsigned char *)c->skip)[index]);
}

KS_CHECK void ks_check_compare(const ks_comparison *c, ks_u64 index, ks_difference *total)
{
    int bytes = c->found_type.bytes;
    ks_u64 found_bits = ks_check_bits(c->found, bytes, index);
    if (ks_check_skips(c, index)) {
        total->unchecked += found_bits != (c->start ? ks_check_bits(c->start, bytes, index)
                                                    : ~0ULL >> (64 - 8 * bytes));
        return;
    }
    ks_u64 expected_bits = ks_check_bits(c->expected, c->expected_type.bytes, index);
    double found = ks_check_number(c->found_type, found_bits);
    double expected = ks_check_number(c->expected_type, expected_bits);
    double error = found > expected ? found - expected : expected - found;
    double infinity = ks_check_float(0x7f800000);
    if (c->found_type.encoding <= KS_SIGNED && c->expected_type.encoding <= KS_SIGNED) {
        /* A double cannot tell large integers apart. */
        if (error == 0 && ks_check_widen(c->found_type, found_bits) !=
                              ks_check_widen(c->expected_type, expected_bits))
            error = 1;
    } else if (found == expected || (found != found && expected != expected)) {
        return;
    } else if (error != error) {
        error = infinity;
    }
    total->squared_error += error * error;
    if (error > total->max_error)
        total->max_error = error;
    if (error == infinity || error > c->atol + c->rtol * (expected < 0 ? -expected : expected)) {
        total->wrong++;
        if (c->count - index > total->first_from_end)
            total->first_from_end = c->count - index;
    }
}

/* Writes into `found` an element that cannot pass for the expected one. */
KS_CHECK void ks_check_poison(const ks_comparison *c, ks_u64 index)
{
    ks_u64 expected_bits = ks_check_bits(c->expected, c->expected_type.bytes, index);
    double expected = ks_check_number(c->expected_type, expected_bits);
    ks_u64 bits = expected != expected ? 0 : ~0ULL; /* all ones is a NaN in every float type */
    if (c->found_type.encoding <= KS_SIGNED) {
        ks_u64 whole =
            c->expected_type.encoding <= KS_SIGNED
                ? ks_check_widen(c->expected_type, expected_bits)
                : (ks_u64)(expected > -9e18 && expected < 9e18 ? (long long)expected : 0);
        bits = whole ^ 1ULL << (8 * c->found_type.bytes - 1);
    }
    if (ks_check_skips(c, index))
        bits = ~0ULL;
    ks_check_store(c->found, c->found_type.bytes, index, bits);
}

/* A region's checksum is the sum of this over its words. A region may start at any address: its
 * words are the aligned eight bytes that it touches, with what lies outside it taken as zeros. */
KS_CHECK ks_u64 ks_check_word_count(ks_region region)
{
    return (region.address % 8 + region.bytes + 7) / 8;
}

KS_CHECK ks_u64 ks_check_word(ks_region region, ks_u64 index)
{
    ks_u64 at = region.address / 8 * 8 + index * 8;
    ks_u64 end = region.address + region.bytes;
    ks_u64 word = 0;
    if (at >= region.address && at + 8 <= end) {
        word = *(const ks_u64 *)at;
    } else {
        for (int byte = 0; byte < 8; byte++)
            if (at + byte >= region.address && at + byte < end)
                word |= (ks_u64)((const unsigned char *)at)[byte] << (8 * byte);
    }
    word = (word ^ (index + 1) * 0x9e3779b97f4a7c15ULL);
    word = (word ^ word >> 32) * 0xbf58476d1ce4e5b9ULL;
    return word ^ word >> 29;
}

#endif
