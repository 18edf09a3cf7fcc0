#include "compiler/type_text.h"

enum { MOST_POINTERS = 8 };

#define KEYWORDS "void bool char short int long signed unsigned float double"
#define QUALIFIERS                                                                                 \
    "const volatile restrict __restrict __restrict__ __grid_constant__ register typename struct "  \
    "class union enum typedef"
#define LIBRARY_TYPEDEFS                                                                           \
    "int8_t uint8_t int16_t uint16_t int32_t uint32_t int64_t uint64_t size_t ssize_t ptrdiff_t "  \
    "intptr_t uintptr_t ushort uint ulong half nv_bfloat16 cuComplex cuFloatComplex "              \
    "cuDoubleComplex"

static ks_type parsed(const char *name)
{
    ks_type type;
    ks_error ignored;
    return ks_type_parse(name, &type, &ignored) ? type : (ks_type){0};
}

ks_type ks_library_typedef(const char *name)
{
    name += strncmp(name, "cuda::", strlen("cuda::")) == 0 ? strlen("cuda::") : 0;
    name += strncmp(name, "std::", strlen("std::")) == 0 ? strlen("std::") : 0;
    return ks_word_among(name, LIBRARY_TYPEDEFS) ? parsed(name) : (ks_type){0};
}

/* A job has more names for types, but in a source int8 or float16 may as well be a vector. */
static ks_type toolkit_struct(const char *name)
{
    ks_type type = strchr(name, ':') ? (ks_type){0} : parsed(name);
    bool is_vector = type.lanes > 1 && strpbrk(name, "234") && !strstr(name, "complex");
    return is_vector || strncmp(name, "__", 2) == 0 ? type : (ks_type){0};
}

/* They come in any order: `long unsigned int`. */
static ks_type built_in(ks_span words)
{
    if (!ks_span_has(words, "char short int long signed unsigned"))
        return ks_span_has(words, "void")      ? (ks_type){0}
               : ks_span_has(words, "bool")    ? parsed("bool")
               : !ks_span_has(words, "double") ? parsed("float")
               : ks_span_has(words, "float")   ? (ks_type){0}
                                               : parsed("double");
    if (ks_span_has(words, "void bool float double"))
        return (ks_type){0};
    bool is_unsigned = ks_span_has(words, "unsigned");
    return parsed(ks_span_has(words, "char")    ? (is_unsigned ? "uint8" : "int8")
                  : ks_span_has(words, "short") ? (is_unsigned ? "uint16" : "int16")
                  : ks_span_has(words, "long")  ? (is_unsigned ? "uint64" : "int64")
                                                : (is_unsigned ? "uint32" : "int32"));
}

static ks_cursor skip_words(ks_cursor t, ks_cursor end, const char *words)
{
    while (t < end && ks_at_any(t, words))
        t++;
    return t;
}

/* Passes a name such as `::a::b<int>::c`. */
static ks_cursor skip_name(ks_cursor t, ks_cursor end)
{
    for (t += ks_at(t, "::"); t < end && t->kind == KS_TOKEN_NAME; t++) {
        t = ks_at(t + 1, "<") ? ks_cursor_skip(t + 1) : t + 1;
        if (!ks_at(t, "::"))
            break;
    }
    return KS_MIN(t, end);
}

/* Of what follows the element's type, such as `*const x[4]`. Negative if that is not understood. */
static int count_pointers(ks_span declarator)
{
    ks_cursor t = declarator.first;
    int count = 0;
    for (; t < declarator.end && ks_at_any(t, "* & " QUALIFIERS); t++)
        count += ks_at_any(t, "* &");
    if (t < declarator.end && ks_at(t, "(")) { /* only a pointer to rows, as in (*x)[4] */
        if (!ks_at(ks_cursor_step(t), "[") || count_pointers(ks_span_inside(t)) != 1)
            return -1;
        t = ks_cursor_step(t);
    } else if (t < declarator.end && t->kind == KS_TOKEN_NAME && !ks_at_any(t, KEYWORDS)) {
        t++;
    }
    count += t < declarator.end && ks_at(t, "[");
    while (t < declarator.end && ks_at(t, "["))
        t = ks_cursor_step(t);
    return t == declarator.end ? count : -1;
}

ks_param_type ks_type_of_text(ks_span parameter, ks_arena *arena)
{
    ks_cursor end = ks_span_find(parameter, "=");
    ks_span element = {skip_words(parameter.first, end, QUALIFIERS), NULL};
    bool is_built_in = ks_at_any(element.first, KEYWORDS);
    element.end = is_built_in ? skip_words(element.first, end, KEYWORDS " " QUALIFIERS)
                              : skip_name(element.first, end);
    int pointers = count_pointers((ks_span){element.end, end});
    if (element.first >= element.end || pointers < 0 || pointers > MOST_POINTERS)
        return (ks_param_type){0};
    const char *name = ks_span_text(element, QUALIFIERS, "", arena);
    return (ks_param_type){(uint8_t)pointers,
                           is_built_in ? built_in(element) : toolkit_struct(name), name};
}
