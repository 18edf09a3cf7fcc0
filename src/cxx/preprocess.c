#include "cxx/preprocess.h"

#include "base/map.h"
#include "cxx/condition.h"
#include "cxx/macros.h"

enum { MAX_INCLUDE_DEPTH = 64, MAX_IF_DEPTH = 256 };

typedef struct {
    const ks_preprocess_input *input;
    ks_arena *arena;
    ks_macros *macros;
    ks_preprocessed result;
    const char *preamble; /* the lines kept so far that may define macros */
    ks_tokens switches;   /* #define lines that a toolkit header may heed, until one is included */
    ks_map included_once; /* the names of headers */
    int include_depth;
} state;

/* Where a file stands in each of its open #ifs. */
typedef enum { TAKING, SEEKING, SKIPPING } branch;

typedef struct {
    const char *header; /* its name; NULL for the source itself */
    branch branches[MAX_IF_DEPTH];
    size_t depth;
} file_state;

static bool process(state *s, const char *text, const char *header);

static bool refuse(state *s, const char *why)
{
    s->result.refusal = why;
    return false;
}

static bool expand(state *s, ks_tokens in, ks_tokens *out)
{
    return ks_macros_expand(s->macros, in, out) ||
           refuse(s, "a macro call is too large, or holds a directive");
}

static bool ask(state *s, const char *condition, bool *truth)
{
    return s->input->decide(s->input->context, s->preamble, condition, truth) ||
           refuse(s, "an #if could not be decided");
}

static ks_token directive(state *s, const char *name, const char *rest, const ks_token *place)
{
    return (ks_token){.text = ks_arena_format(s->arena, "#%s %s", name, rest),
                      .kind = KS_TOKEN_DIRECTIVE,
                      .spaces = place->breaks ? place->spaces : 0,
                      .breaks = place->breaks};
}

static void keep_in_preamble(state *s, ks_token line)
{
    ks_tokens_add(&s->result.code, line, s->arena);
    s->preamble = ks_arena_format(s->arena, "%s%s\n", s->preamble, line.text);
}

static bool pragma(state *s, const file_state *file, ks_tokens words, const ks_token *place)
{
    if (ks_tokens_is(words, 0, "once") && file->header)
        ks_map_put(&s->included_once, ks_key_of(file->header, strlen(file->header)), 1);
    if (ks_tokens_among(words, 0, "once nv_hdrstop"))
        return true;
    if (ks_tokens_among(words, 0, "push_macro pop_macro"))
        return refuse(s, "it uses #pragma push_macro");
    const char *text = ks_tokens_line(words, s->arena);
    if (ks_tokens_is(words, 0, "unroll") && words.count > 1) {
        ks_tokens factor = {0};
        if (!expand(s, ks_tokens_slice(words, 1, words.count), &factor))
            return false;
        text = ks_arena_format(s->arena, "unroll %s", ks_tokens_line(factor, s->arena));
    }
    ks_tokens_add(&s->result.code, directive(s, "pragma", text, place), s->arena);
    return true;
}

static ks_tokens unquote(const char *quoted, ks_arena *arena)
{
    char *text = ks_arena_strdup(arena, quoted);
    char *to = text;
    for (const char *at = quoted + strcspn(quoted, "\"'") + 1; at[0] && at[1]; at++) {
        at += at[0] == '\\' && (at[1] == '"' || at[1] == '\\');
        *to++ = *at;
    }
    *to = '\0';
    return ks_tokens_of(text, arena);
}

static bool code(state *s, const file_state *file, ks_tokens in)
{
    ks_tokens out = {0};
    if (!expand(s, in, &out))
        return false;
    for (size_t at = 0; at < out.count; at++) {
        const ks_token *token = &out.items[at];
        if (ks_tokens_is(out, at, "_Pragma") && ks_tokens_is(out, at + 3, ")") &&
            token[2].kind == KS_TOKEN_QUOTED) {
            if (!pragma(s, file, unquote(token[2].text, s->arena), token))
                return false;
            at += 3;
            continue;
        }
        if (token->kind == KS_TOKEN_NAME &&
            ks_tokens_among(out, at, "assert __LINE__ __FILE__ __COUNTER__"))
            s->result.doubtful = true;
        ks_tokens_add(&s->result.code, *token, s->arena);
    }
    return true;
}

static bool keep_include(state *s, const char *name, const ks_token *place)
{
    /* In quotes, NVRTC would also find a file that happens to lie in the working directory. */
    const char *spelt = ks_arena_format(s->arena, "<%s>", name);
    bool exists = false;
    if (!ask(s, ks_arena_format(s->arena, "__has_include(%s)", spelt), &exists))
        return false;
    if (!exists || name[0] == '/')
        return refuse(s, "it includes a header that the results file does not hold");
    for (size_t i = 0; i < s->switches.count; i += 2)
        if (ks_macros_has(s->macros, s->switches.items[i].text))
            keep_in_preamble(s, s->switches.items[i + 1]);
    s->switches.count = 0;
    ks_token line = directive(s, "include", spelt, place);
    /* The toolkit's headers have guards, so once is enough. */
    if (!strstr(s->preamble, line.text))
        keep_in_preamble(s, line);
    return true;
}

static bool include(state *s, ks_tokens words, const ks_token *place)
{
    ks_tokens expanded = {0};
    if (words.count > 0 && words.items[0].kind == KS_TOKEN_NAME && !expand(s, words, &expanded))
        return false;
    const char *spelt = ks_tokens_line(expanded.count ? expanded : words, s->arena);
    if (strlen(spelt) < 3)
        return refuse(s, "an #include names no file");
    const char *name = ks_arena_copy(s->arena, spelt + 1, strlen(spelt) - 2);
    const char *text = s->input->header(s->input->context, name);
    if (!text)
        return keep_include(s, name, place);
    return ks_map_get(&s->included_once, ks_key_of(name, strlen(name))) != KS_ABSENT ||
           process(s, text, name);
}

/* Whether a macro looks meant for the toolkit's headers, as __CUDA_NO_HALF_OPERATORS__ is. */
static bool is_switch(const char *name)
{
    static const char *const starts[] = {"NDEBUG", "CUDA_", "CCCL_", "LIBCUDACXX_",
                                         "CUB_",   "CG_",   "NV_",   "THRUST_"};
    name += strspn(name, "_");
    for (size_t i = 0; i < KS_COUNT(starts); i++)
        if (strncmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

static void define(state *s, ks_tokens words, const ks_token *place)
{
    ks_macros_define(s->macros, words);
    if (words.count == 0 || !is_switch(words.items[0].text))
        return;
    ks_tokens_add(&s->switches, words.items[0], s->arena);
    ks_tokens_add(&s->switches, directive(s, "define", ks_tokens_line(words, s->arena), place),
                  s->arena);
}

static bool undefine(state *s, const char *name, const ks_token *place)
{
    bool toolkit_has_it = false;
    if (!ask(s, ks_arena_format(s->arena, "defined %s", name), &toolkit_has_it))
        return false;
    if (toolkit_has_it)
        keep_in_preamble(s, directive(s, "undef", name, place));
    ks_macros_undefine(s->macros, name);
    return true;
}

/* Puts 1 for each `defined NAME` that names one of our macros. The toolkit may have the others. */
static ks_tokens settle_defined(const state *s, ks_tokens in)
{
    ks_tokens out = {0};
    for (size_t at = 0; at < in.count; at++) {
        ks_token token = in.items[at];
        size_t brackets = ks_tokens_is(in, at + 1, "(");
        size_t name = at + 1 + brackets;
        if (ks_tokens_is(in, at, "defined") && name < in.count &&
            ks_macros_has(s->macros, in.items[name].text)) {
            token = (ks_token){.text = "1", .kind = KS_TOKEN_NUMBER, .spaces = 1};
            at = name + brackets;
        }
        ks_tokens_add(&out, token, s->arena);
    }
    return out;
}

static bool decide(state *s, const char *name, ks_tokens words, bool *truth)
{
    if (strstr(name, "def")) {
        const char *text =
            ks_arena_format(s->arena, "%sdefined %s", strstr(name, "ndef") ? "!" : "",
                            ks_tokens_line(ks_tokens_slice(words, 0, 1), s->arena));
        words = ks_tokens_of(text, s->arena);
    }
    ks_tokens condition = {0};
    return expand(s, settle_defined(s, words), &condition) &&
           (ks_condition_decide(condition, truth) ||
            ask(s, ks_tokens_line(condition, s->arena), truth));
}

static bool taking(const file_state *file)
{
    return file->depth == 0 || file->branches[file->depth - 1] == TAKING;
}

static bool conditional(state *s, file_state *file, const char *name, ks_tokens words)
{
    bool opens = name[0] == 'i';
    if (file->depth == (opens ? MAX_IF_DEPTH : 0))
        return refuse(s, "its #if lines do not nest");
    if (opens) {
        file->branches[file->depth] = taking(file) ? SEEKING : SKIPPING;
        file->depth++;
    }
    branch *now = &file->branches[file->depth - 1];
    bool truth = true;
    if (strcmp(name, "endif") == 0)
        file->depth--;
    else if (*now != SEEKING)
        *now = SKIPPING;
    else if (strcmp(name, "else") != 0 && !decide(s, name, words, &truth))
        return false;
    else if (truth)
        *now = TAKING;
    return true;
}

static bool obey(state *s, file_state *file, ks_tokens line)
{
    const ks_token *place = &line.items[0];
    ks_tokens words = ks_tokens_slice(line, 2, line.count);
    if (ks_tokens_among(line, 1, "if ifdef ifndef elif elifdef elifndef else endif"))
        return conditional(s, file, line.items[1].text, words);
    if (!taking(file) || line.count < 2 || line.items[1].kind == KS_TOKEN_NUMBER ||
        ks_tokens_among(line, 1, "line warning"))
        return true;
    if (ks_tokens_is(line, 1, "include"))
        return include(s, words, place);
    if (ks_tokens_is(line, 1, "pragma"))
        return pragma(s, file, words, place);
    if (ks_tokens_is(line, 1, "undef") && words.count > 0)
        return undefine(s, words.items[0].text, place);
    if (!ks_tokens_is(line, 1, "define"))
        return refuse(s, "it reaches an #error or an unknown directive");
    define(s, words, place);
    return true;
}

static bool starts_directive(ks_tokens tokens, size_t at)
{
    return tokens.items[at].starts_line && ks_tokens_is(tokens, at, "#");
}

static bool process(state *s, const char *text, const char *header)
{
    if (s->include_depth++ == MAX_INCLUDE_DEPTH)
        return refuse(s, "its headers nest too deeply");
    ks_tokens tokens = ks_tokens_of(text, s->arena);
    file_state file = {.header = header};
    for (size_t at = 0, end = 0; at < tokens.count; at = end) {
        bool is_directive = starts_directive(tokens, at);
        for (end = at + 1; end < tokens.count; end++)
            if (is_directive ? tokens.items[end].starts_line : starts_directive(tokens, end))
                break;
        ks_tokens part = ks_tokens_slice(tokens, at, end);
        if (is_directive ? !obey(s, &file, part) : taking(&file) && !code(s, &file, part))
            return false;
    }
    s->include_depth--;
    return true;
}

/* The value of an option spelt -Dx, -D x, -D=x or --define-macro=x, or "". */
static const char *option_value(const char *option, const char *next, const char *brief,
                                const char *full)
{
    const char *name = strncmp(option, brief, 2) == 0 ? brief : full;
    if (strncmp(option, name, strlen(name)) != 0)
        return "";
    option += strlen(name);
    return *option ? option + strspn(option, "= ") : next;
}

const char *ks_option_macros(const char *const *options, size_t count, ks_arena *arena)
{
    ks_buf lines = {0};
    for (size_t i = 0; i < count; i++) {
        const char *next = i + 1 < count ? options[i + 1] : "";
        const char *value = option_value(options[i], next, "-D", "--define-macro");
        int length = (int)strcspn(value, "=");
        if (*value)
            ks_buf_printf(&lines, "#define %.*s %s\n", length, value,
                          value[length] ? value + length + 1 : "1");
        else if (*(value = option_value(options[i], next, "-U", "--undefine-macro")))
            ks_buf_printf(&lines, "#undef %s\n", value);
    }
    return ks_buf_keep(&lines, arena);
}

static void apply_options(state *s)
{
    char *lines = ks_arena_strdup(
        s->arena, ks_option_macros(s->input->options, s->input->option_count, s->arena));
    for (const char *line; (line = strsep(&lines, "\n"));) {
        ks_tokens words = ks_tokens_of(line, s->arena);
        if (ks_tokens_is(words, 1, "define"))
            ks_macros_define(s->macros, ks_tokens_slice(words, 2, words.count));
        else if (words.count > 2)
            ks_macros_undefine(s->macros, words.items[2].text);
    }
}

ks_preprocessed ks_preprocess(const ks_preprocess_input *input, ks_arena *arena)
{
    state s = {.input = input, .arena = arena, .macros = ks_macros_create(arena), .preamble = ""};
    apply_options(&s);
    if (process(&s, input->source, NULL))
        expand(&s, ks_tokens_of(input->kernel, arena), &s.result.kernel);
    ks_map_free(&s.included_once);
    return s.result;
}
