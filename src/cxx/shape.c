#include "cxx/shape.h"

#include "base/map.h"
#include "cxx/cursor.h"

#include <ctype.h>

/* A value may follow these, so a name after one is not being declared. */
#define BEFORE_VALUES "return else do case new delete throw sizeof and or not xor"

#define BUILT_IN_VARIABLES "threadIdx blockIdx blockDim gridDim"

static const char fixed_words[] = BEFORE_VALUES
    " " BUILT_IN_VARIABLES " warpSize alignas alignof asm auto bool break catch char class const "
    "consteval constexpr const_cast continue decltype default double dynamic_cast enum explicit "
    "extern float for friend goto if inline int long mutable namespace noexcept nullptr operator "
    "private protected public register reinterpret_cast short signed static static_assert "
    "static_cast struct switch template this try typedef typename union unsigned using virtual "
    "void volatile while pragma unroll half half2 nv_bfloat16 nv_bfloat162 dim3 size_t ptrdiff_t "
    "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t";

static bool is_vector_type(const char *name)
{
    size_t stem = strcspn(name, "1234");
    char base[16] = "";
    if (stem >= sizeof base || !name[stem] || name[stem + 1])
        return false;
    memcpy(base, name, stem);
    return ks_word_among(base + (*base == 'u'), "char short int long longlong float double");
}

/* The toolkit's names start with two underscores. So do TVM's temporaries, such as __1. */
static bool is_fixed(const char *name)
{
    if (name[0] == '_')
        return name[1] == '_' && isalpha((unsigned char)name[2]);
    return ks_word_among(name, fixed_words) || is_vector_type(name);
}

static ks_key key_of(ks_cursor name)
{
    return ks_key_of(name->text, strlen(name->text));
}

/* Whether a name before a bracket is being declared, or is a variable that is being made. */
static bool is_declared(ks_cursor name)
{
    return (name[-1].kind == KS_TOKEN_NAME && !ks_at_any(name - 1, BEFORE_VALUES)) ||
           ks_at_any(ks_cursor_step(name + 1), "{ const noexcept");
}

/* Of the names that are called, those that stand anywhere but in a call are the source's own. */
static void find_library_calls(ks_cursor code, ks_map *calls)
{
    ks_buf initials = {0};
    for (ks_cursor t = code; t->kind; t++) {
        if (t->kind == KS_TOKEN_NAME && ks_at(t + 1, "(") && !is_fixed(t->text)) {
            ks_map_put(calls, key_of(t), 1);
            if (!strchr(ks_buf_text(&initials), *t->text))
                ks_buf_add(&initials, t->text, 1);
        }
    }
    for (ks_cursor t = code; t->kind; t++)
        if (t->kind == KS_TOKEN_NAME && strchr(ks_buf_text(&initials), *t->text) &&
            (!ks_at(t + 1, "(") || is_declared(t)))
            ks_map_remove(calls, key_of(t));
    ks_buf_free(&initials);
}

static bool ends_value(ks_cursor t)
{
    return t->kind == KS_TOKEN_MARK ? ks_at_any(t, ") ] ++ --")
                                    : t->kind && !ks_at_any(t, BEFORE_VALUES);
}

/* The end of a number, with the signs and brackets that a macro may have given it; or NULL. */
static ks_cursor skip_number(ks_cursor t)
{
    size_t brackets = 0;
    for (; t->kind == KS_TOKEN_MARK && ks_at_any(t, "( - +") && !ends_value(t - 1); t++)
        brackets += ks_at(t, "(");
    if (t->kind != KS_TOKEN_NUMBER && !ks_at(t, "true") && !ks_at(t, "false"))
        return NULL;
    for (t++; brackets > 0 && ks_at(t, ")"); t++)
        brackets--;
    return brackets ? NULL : t;
}

/* Inline assembly is code too. Digits that are part of a word, as in f32, stay. */
static void add_quoted(ks_buf *out, const char *text)
{
    bool in_word = false;
    for (; *text; text++) {
        bool is_digit = isdigit((unsigned char)*text);
        in_word = is_digit ? in_word : ks_is_name_char(*text);
        if ((in_word || !is_digit) && !isspace((unsigned char)*text))
            ks_buf_add(out, text, 1);
    }
}

static void add_token(ks_buf *out, ks_cursor t, const ks_map *calls)
{
    if (t->kind == KS_TOKEN_QUOTED) {
        add_quoted(out, t->text);
        return;
    }
    bool stays = t->kind != KS_TOKEN_NAME || is_fixed(t->text) ||
                 (ks_at(t - 1, ".") && ks_at_any(t - 2, BUILT_IN_VARIABLES)) ||
                 (ks_at(t + 1, "(") && ks_map_get(calls, key_of(t)) != KS_ABSENT);
    ks_buf_add_text(out, stays ? t->text : "_");
}

void ks_add_shape(ks_buf *out, const char *code)
{
    ks_arena arena = {0};
    ks_map calls = {0};
    ks_cursor first = ks_cursor_over(ks_tokens_of(code, &arena), &arena);
    find_library_calls(first, &calls);
    for (ks_cursor t = first; t->kind;) {
        if (ks_at(t, "#") && ks_at_any(t + 1, "include line")) {
            for (t++; t->kind && !t->starts_line;)
                t++;
            continue;
        }
        ks_cursor end = skip_number(t);
        if (end)
            ks_buf_add_text(out, "0");
        else
            add_token(out, t, &calls);
        ks_buf_add_text(out, " ");
        t = end ? end : t + 1;
    }
    ks_map_free(&calls);
    ks_arena_free(&arena);
}
