#include "job/element_type.h"

#include "base/suggest.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    size_t bytes;
    int64_t least; /* of an integer type */
    uint64_t most;
} scalars[] = {
    [KS_TYPE_BOOL] = {"bool", 1, 0, 1},
    [KS_TYPE_INT8] = {"int8", 1, INT8_MIN, INT8_MAX},
    [KS_TYPE_UINT8] = {"uint8", 1, 0, UINT8_MAX},
    [KS_TYPE_INT16] = {"int16", 2, INT16_MIN, INT16_MAX},
    [KS_TYPE_UINT16] = {"uint16", 2, 0, UINT16_MAX},
    [KS_TYPE_INT32] = {"int32", 4, INT32_MIN, INT32_MAX},
    [KS_TYPE_UINT32] = {"uint32", 4, 0, UINT32_MAX},
    [KS_TYPE_INT64] = {"int64", 8, INT64_MIN, INT64_MAX},
    [KS_TYPE_UINT64] = {"uint64", 8, 0, UINT64_MAX},
    [KS_TYPE_HALF] = {"half", 2, 0, 0},
    [KS_TYPE_BFLOAT16] = {"bfloat16", 2, 0, 0},
    [KS_TYPE_FLOAT] = {"float", 4, 0, 0},
    [KS_TYPE_DOUBLE] = {"double", 8, 0, 0},
    [KS_TYPE_FP8_E4M3] = {"fp8_e4m3", 1, 0, 0},
    [KS_TYPE_FP8_E5M2] = {"fp8_e5m2", 1, 0, 0},
};

/* Each list has a comma before and after every name. */
static const struct {
    ks_type type;
    const char *names;
} spellings[] = {
    {{KS_TYPE_BOOL, 1}, ",bool,bool_,"},
    {{KS_TYPE_INT8, 1}, ",int8,int8_t,char,signed char,"},
    {{KS_TYPE_UINT8, 1}, ",uint8,uint8_t,uchar,unsigned char,"},
    {{KS_TYPE_INT16, 1}, ",int16,int16_t,short,short int,signed short,"},
    {{KS_TYPE_UINT16, 1}, ",uint16,uint16_t,ushort,unsigned short,unsigned short int,"},
    {{KS_TYPE_INT32, 1}, ",int32,int32_t,int,signed,signed int,"},
    {{KS_TYPE_UINT32, 1}, ",uint32,uint32_t,uint,unsigned,unsigned int,"},
    {{KS_TYPE_INT64, 1},
     ",int64,int64_t,long,long int,signed long,long long,long long int,"
     "signed long long,longlong,ptrdiff_t,intptr_t,ssize_t,"},
    {{KS_TYPE_UINT64, 1},
     ",uint64,uint64_t,ulong,unsigned long,unsigned long int,"
     "unsigned long long,unsigned long long int,ulonglong,size_t,uintptr_t,"},
    {{KS_TYPE_HALF, 1}, ",half,__half,float16,fp16,"},
    {{KS_TYPE_BFLOAT16, 1}, ",bfloat16,__nv_bfloat16,nv_bfloat16,bf16,"},
    {{KS_TYPE_FLOAT, 1}, ",float,float32,fp32,"},
    {{KS_TYPE_DOUBLE, 1}, ",double,float64,fp64,"},
    {{KS_TYPE_FP8_E4M3, 1}, ",fp8_e4m3,fp8,e4m3,__nv_fp8_e4m3,float8_e4m3,float8_e4m3fn,"},
    {{KS_TYPE_FP8_E5M2, 1}, ",fp8_e5m2,e5m2,__nv_fp8_e5m2,float8_e5m2,"},
    {{KS_TYPE_FP8_E4M3, 2}, ",__nv_fp8x2_e4m3,"},
    {{KS_TYPE_FP8_E5M2, 2}, ",__nv_fp8x2_e5m2,"},
    {{KS_TYPE_FP8_E4M3, 4}, ",__nv_fp8x4_e4m3,"},
    {{KS_TYPE_FP8_E5M2, 4}, ",__nv_fp8x4_e5m2,"},
    {{KS_TYPE_HALF, 2}, ",half2,__half2,"},
    {{KS_TYPE_BFLOAT16, 2}, ",bfloat162,__nv_bfloat162,nv_bfloat162,"},
    {{KS_TYPE_FLOAT, 2}, ",complex64,cuComplex,cuFloatComplex,"},
    {{KS_TYPE_DOUBLE, 2}, ",complex128,cuDoubleComplex,"},
};

/* CUDA has a vector of 1 to 4 lanes for each of these. */
static const char vector_stems[] =
    ",char,uchar,short,ushort,int,uint,long,ulong,longlong,ulonglong,float,double,";

enum { LONGEST_NAME = 48 };

static bool listed(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = list; at[1]; at = strchr(at + 1, ','))
        if (strncmp(at + 1, name, length) == 0 && at[length + 1] == ',')
            return true;
    return false;
}

static bool find_spelling(const char *name, ks_type *type)
{
    for (size_t i = 0; i < KS_COUNT(spellings); i++) {
        if (listed(spellings[i].names, name)) {
            *type = spellings[i].type;
            return true;
        }
    }
    return false;
}

static bool find_vector(char *name, ks_type *type)
{
    size_t length = strlen(name);
    /* CUDA 13 names the alignment of its widest vectors: double4_32a. */
    if (length > 5 &&
        (strcmp(name + length - 5, "4_16a") == 0 || strcmp(name + length - 5, "4_32a") == 0))
        length -= 4;
    if (length < 2 || name[length - 1] < '1' || name[length - 1] > '4')
        return false;
    uint32_t lanes = (uint32_t)(name[length - 1] - '0');
    name[length - 1] = '\0';
    if (!listed(vector_stems, name) || !find_spelling(name, type))
        return false;
    type->lanes = lanes;
    return true;
}

/* Drops namespaces and spare blanks. */
static bool normalise(const char *name, char *out)
{
    const char *colon = strrchr(name, ':');
    size_t length = 0;
    for (const char *at = colon ? colon + 1 : name; *at; at++) {
        if (*at == ',' || length + 1 == LONGEST_NAME)
            return false;
        if (!isspace((unsigned char)*at))
            out[length++] = *at;
        else if (length > 0 && at[1] && !isspace((unsigned char)at[1]))
            out[length++] = ' ';
    }
    out[length] = '\0';
    return true;
}

bool ks_type_parse(const char *name, ks_type *type, ks_error *err)
{
    char plain[LONGEST_NAME];
    if (normalise(name, plain) && (find_spelling(plain, type) || find_vector(plain, type)))
        return true;
    ks_error_set(err, KS_BAD_INPUT, "unknown type '%s'", name);
    if (strchr(name, '*')) {
        ks_error_append(err, "; name the type of the elements, and give a size");
        return false;
    }
    const char *known[KS_COUNT(scalars)];
    for (size_t i = 0; i < KS_COUNT(scalars); i++)
        known[i] = scalars[i].name;
    ks_error_suggest(err, name, known, KS_COUNT(known));
    return false;
}

const char *ks_scalar_name(ks_scalar scalar)
{
    return scalars[scalar].name;
}

size_t ks_scalar_bytes(ks_scalar scalar)
{
    return scalars[scalar].bytes;
}

bool ks_scalar_is_float(ks_scalar scalar)
{
    return scalar >= KS_TYPE_HALF;
}

/* A float of 8 or 16 bits. The last four are bit patterns. */
typedef struct {
    int fraction_bits, bias;
    int sign, largest, infinity, nan; /* infinity is 0 where there is none */
} short_format;

static const short_format short_formats[] = {
    [KS_TYPE_HALF] = {10, 15, 0x8000, 0x7bff, 0x7c00, 0x7e00},
    [KS_TYPE_BFLOAT16] = {7, 127, 0x8000, 0x7f7f, 0x7f80, 0x7fc0},
    [KS_TYPE_FP8_E4M3] = {3, 7, 0x80, 0x7e, 0, 0x7f},
    [KS_TYPE_FP8_E5M2] = {2, 15, 0x80, 0x7b, 0x7c, 0x7f},
};

static uint16_t narrow(double number, ks_scalar scalar)
{
    const short_format *f = &short_formats[scalar];
    int sign = signbit(number) ? f->sign : 0;
    if (!isfinite(number))
        return (uint16_t)(sign | (isnan(number) || !f->infinity ? f->nan : f->infinity));
    int exponent = number == 0 ? 1 - f->bias : KS_MAX(ilogb(number), 1 - f->bias);
    /* The leading 1 adds to the exponent's field, and so does a carry out of the rounding. */
    int bits = ((exponent + f->bias - 1) << f->fraction_bits) +
               (int)nearbyint(ldexp(fabs(number), f->fraction_bits - exponent));
    return (uint16_t)(sign | KS_MIN(bits, scalars[scalar].bytes == 1 ? f->largest : f->infinity));
}

static double widen(uint16_t bits, ks_scalar scalar)
{
    const short_format *f = &short_formats[scalar];
    int size = bits & (f->sign - 1);
    int field = size >> f->fraction_bits;
    int digits = size & ((1 << f->fraction_bits) - 1);
    double magnitude = 0;
    if (size > f->largest)
        magnitude = size == f->infinity ? INFINITY : NAN;
    else if (field == 0)
        magnitude = ldexp(digits, 1 - f->bias - f->fraction_bits);
    else
        magnitude = ldexp(digits + (1 << f->fraction_bits), field - f->bias - f->fraction_bits);
    return bits & f->sign ? -magnitude : magnitude;
}

static bool integer_bits(ks_scalar scalar, ks_value number, uint64_t *bits)
{
    if (scalar == KS_TYPE_BOOL) {
        *bits = ks_value_number(number) != 0;
        return !isnan(ks_value_number(number));
    }
    if (number.kind == KS_FLOAT) {
        double whole = trunc(number.f);
        if (!(whole >= -0x1p63 && whole < 0x1p64))
            return false;
        if (whole >= 0x1p63) {
            *bits = (uint64_t)whole;
            return scalar == KS_TYPE_UINT64;
        }
        number = ks_int((int64_t)whole);
    }
    *bits = (uint64_t)number.i;
    return number.i < 0 ? number.i >= scalars[scalar].least : *bits <= scalars[scalar].most;
}

/* Every machine that CUDA runs on is little-endian, so an integer's low bytes come first. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "scalars are little-endian");

typedef union {
    uint64_t bits;
    uint16_t short_float;
    float single;
    double full;
} cell;

bool ks_scalar_store(ks_scalar scalar, void *items, size_t index, ks_value number)
{
    if (number.kind == KS_STRING || number.kind == KS_LIST)
        return false;
    cell item = {0};
    if (scalar == KS_TYPE_DOUBLE)
        item.full = ks_value_number(number);
    else if (scalar == KS_TYPE_FLOAT)
        item.single = number.kind == KS_FLOAT ? (float)number.f : (float)number.i;
    else if (ks_scalar_is_float(scalar))
        item.short_float = narrow(ks_value_number(number), scalar);
    else if (!integer_bits(scalar, number, &item.bits))
        return false;
    memcpy((char *)items + index * scalars[scalar].bytes, &item, scalars[scalar].bytes);
    return true;
}

ks_value ks_scalar_load(ks_scalar scalar, const void *items, size_t index)
{
    cell item = {0};
    memcpy(&item, (const char *)items + index * scalars[scalar].bytes, scalars[scalar].bytes);
    if (scalar == KS_TYPE_DOUBLE)
        return ks_float(item.full);
    if (scalar == KS_TYPE_FLOAT)
        return ks_float(item.single);
    if (ks_scalar_is_float(scalar))
        return ks_float(widen(item.short_float, scalar));
    if (scalar == KS_TYPE_BOOL)
        return ks_int(item.bits != 0);
    if (item.bits > scalars[scalar].most) /* negative: extend the sign */
        return ks_int((int64_t)(item.bits | ~scalars[scalar].most));
    if (item.bits > INT64_MAX)
        return ks_float((double)item.bits);
    return ks_int((int64_t)item.bits);
}
