#include "cxx/unit.h"

#include "base/map.h"
#include "cxx/condition.h"
#include "cxx/macros.h"

#include <fnmatch.h>

enum { MAX_INCLUDE_DEPTH = 64, MAX_IF_DEPTH = 256 };

#define OTHER_PLATFORMS                                                                            \
    "_WIN32 _WIN64 WIN32 WIN64 _WINDOWS _MSC_VER __MINGW32__ __CYGWIN__ __APPLE__ __MACH__ "       \
    "MACOSX __QNX__ __ANDROID__ ANDROID __HIPCC__ __HIP__ __HIP_PLATFORM_AMD__ "                   \
    "__HIP_PLATFORM_HCC__ __OPENCL_VERSION__"
#define ALWAYS_DEFINED "__cplusplus __CUDACC__"

typedef enum { NO, YES, PERHAPS } truth;

typedef struct {
    truth now;    /* whether this branch is taken, if those round it are */
    truth before; /* whether an earlier one was */
    size_t first_directive;
    int braces; /* open where the branch began */
} conditional;

typedef struct {
    const ks_unit_input *input;
    ks_arena *arena;
    ks_tokens code;
    ks_buf in_source, directives;
    ks_buf positions;     /* of each directive in the code */
    ks_macros *certain;   /* those whose value no setting changes */
    ks_macros *disguises; /* those that hold a kernel or a launch */
    ks_macros *doubtful;  /* those that a cautious reader cannot be sure of */
    ks_map included;
    conditional open[MAX_IF_DEPTH];
    size_t if_depth;
    int include_depth, braces;
    bool is_cautious;
} reader;

bool ks_is_system_macro(const char *name)
{
    static const char *const patterns[] = {
        "_*",         "*_VERSION", "*_VERSION_*", "*_VER_M*",        "HAVE_*",          "CUDART_*",
        "CUDA_ARCH*", "CCCL_*",    "NV_IS_*",     "*INT*_M[AI][XN]", "*LONG_M[AI][XN]", "SIZE_MAX",
        "PATH_MAX",   "CHAR_BIT",  "FLT_*",       "DBL_*",           "EXIT_*",          "*_ENDIAN",
        "BYTE_ORDER"};
    for (size_t i = 0; i < KS_COUNT(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return ks_word_among(name, OTHER_PLATFORMS " linux unix LINUX UNIX NDEBUG NULL TRUE FALSE");
}

static truth taken(const reader *r)
{
    truth all = YES;
    for (size_t i = 0; i < r->if_depth && all != NO; i++)
        all = r->open[i].now == YES ? all : r->open[i].now;
    return all;
}

/* Each > of >> and >>> becomes a token, as cursors have them. */
static void add_token(reader *r, ks_token token)
{
    size_t count = strspn(token.text, ">") == strlen(token.text) ? strlen(token.text) : 1;
    token.text = count > 1 ? ">" : token.text;
    r->braces += (token.text[0] == '{') - (token.text[0] == '}');
    for (size_t i = 0; i < count; i++) {
        ks_tokens_add(&r->code, token, r->arena);
        ks_put_u8(&r->in_source, r->include_depth == 0);
    }
}

static void add_code(reader *r, ks_tokens part)
{
    ks_tokens expanded = {0};
    if (ks_macros_expand(r->disguises, part, &expanded))
        part = expanded;
    for (size_t i = 0; i < part.count; i++) {
        if (ks_tokens_is(part, i, "<<") && ks_tokens_is(part, i + 1, "<"))
            part.items[++i].text = "<<<";
        add_token(r, part.items[i]);
    }
}

/* What a name comes to that has no certain value. */
static truth value_of_unknown(const reader *r, const char *name)
{
    bool is_open =
        !r->input->settings || ks_is_system_macro(name) || ks_macros_has(r->doubtful, name);
    return is_open && !ks_word_among(name, OTHER_PLATFORMS) ? PERHAPS : NO;
}

static truth is_defined(const reader *r, const char *name)
{
    bool is_tuners = !r->is_cautious && strcmp(name, "kernel_tuner") == 0;
    return ks_macros_has(r->certain, name) || ks_word_among(name, ALWAYS_DEFINED) || is_tuners
               ? YES
               : value_of_unknown(r, name);
}

static ks_token token_for(truth value)
{
    static const char *const texts[] = {[NO] = "0", [YES] = "1", [PERHAPS] = "__perhaps"};
    return (ks_token){.text = texts[value],
                      .kind = value == PERHAPS ? KS_TOKEN_NAME : KS_TOKEN_NUMBER};
}

static truth decide(const reader *r, ks_tokens line)
{
    if (line.count < 2)
        return NO;
    if (strstr(line.items[0].text, "def")) {
        truth defined = is_defined(r, line.items[1].text);
        return strstr(line.items[0].text, "ndef") && defined != PERHAPS ? !defined : defined;
    }
    ks_tokens asked = {0};
    for (size_t at = 1; at < line.count; at++) {
        size_t brackets = ks_tokens_is(line, at + 1, "(");
        bool asks = ks_tokens_is(line, at, "defined") && at + 1 + brackets < line.count;
        ks_tokens_add(&asked,
                      asks ? token_for(is_defined(r, line.items[at + 1 + brackets].text))
                           : line.items[at],
                      r->arena);
        at += asks ? 1 + 2 * brackets : 0;
    }
    ks_tokens condition = {0};
    if (!ks_macros_expand(r->certain, asked, &condition))
        return PERHAPS;
    for (ks_token *t = condition.items; t < condition.items + condition.count; t++)
        if (t->kind == KS_TOKEN_NAME)
            *t = token_for(ks_at(t, "true") ? YES : value_of_unknown(r, t->text));
    bool holds = false;
    return ks_condition_decide(condition, &holds) ? (truth)holds : PERHAPS;
}

static size_t directive_count(const reader *r)
{
    return r->directives.size / sizeof(ks_directive);
}

static void keep_directive(reader *r, ks_tokens line)
{
    ks_cursor words = ks_cursor_over(line, r->arena);
    ks_directive kept = {
        {words, words + line.count}, NULL, directive_count(r), r->include_depth == 0};
    ks_buf_add(&r->directives, &kept, sizeof kept);
    ks_buf_add(&r->positions, &r->code.count, sizeof r->code.count);
}

/* Where each branch opens a brace of its own, only the last one's must stay open. */
static void even_out_braces(reader *r, int wanted)
{
    while (r->braces != wanted)
        add_token(r, (ks_token){.text = r->braces > wanted ? "}" : "{", .kind = KS_TOKEN_MARK});
}

static void close_conditional(reader *r)
{
    ks_directive *all = (ks_directive *)r->directives.data;
    for (size_t i = r->open[--r->if_depth].first_directive; i < directive_count(r); i++)
        if (all[i].closing == i && ks_at_any(all[i].words.first, "if ifdef ifndef elif"))
            all[i].closing = directive_count(r);
}

static void enter_branch(reader *r, ks_tokens line)
{
    conditional *c = &r->open[r->if_depth - 1];
    truth holds = ks_tokens_is(line, 0, "else") ? YES : decide(r, line);
    c->now = c->before == YES || holds == NO ? NO : c->before == NO ? holds : PERHAPS;
    c->before = c->before == YES || holds == NO ? c->before : holds;
    if (c->now != NO)
        even_out_braces(r, c->braces);
}

static void obey_conditional(reader *r, ks_tokens line)
{
    bool opens = line.items[0].text[0] == 'i';
    if (r->if_depth == (opens ? MAX_IF_DEPTH : 0))
        return;
    r->if_depth -= !opens;
    bool is_seen = taken(r) != NO;
    if (opens)
        r->open[r->if_depth] = (conditional){NO, is_seen ? NO : YES, directive_count(r), r->braces};
    r->if_depth++;
    if (ks_tokens_is(line, 0, "endif"))
        close_conditional(r);
    else
        enter_branch(r, line);
    if (is_seen)
        keep_directive(r, line);
}

static void read_text(reader *r, const char *text);

static void include(reader *r, ks_tokens line)
{
    size_t length = ks_header_name_length(&line.items[1]);
    const char *name = ks_arena_copy(r->arena, line.items[1].at + 1, length);
    const char *text = r->input->header(r->input->context, name);
    if (!text || r->include_depth == MAX_INCLUDE_DEPTH ||
        ks_map_put(&r->included, ks_key_of(name, length), 1) != KS_ABSENT)
        return;
    r->include_depth++;
    read_text(r, text);
    r->include_depth--;
}

static void define(reader *r, ks_tokens words)
{
    if (r->input->settings || taken(r) == YES)
        ks_macros_define(r->certain, words);
    bool is_disguise = false;
    for (size_t i = 1; i < words.count; i++)
        is_disguise |= ks_tokens_among(words, i, "<<< __global__ __device__") ||
                       (words.items[i].kind == KS_TOKEN_NAME &&
                        ks_macros_has(r->disguises, words.items[i].text));
    if (is_disguise && words.items[0].text[0] != '_')
        ks_macros_define(r->disguises, words);
}

static void doubt(reader *r, ks_tokens name)
{
    ks_macros_undefine(r->certain, name.items[0].text);
    ks_macros_undefine(r->disguises, name.items[0].text);
    ks_macros_define(r->doubtful, name);
}

static void obey(reader *r, ks_tokens line)
{
    if (ks_tokens_among(line, 0, "if ifdef ifndef elif else endif")) {
        obey_conditional(r, line);
        return;
    }
    if (taken(r) == NO || line.count < 2)
        return;
    keep_directive(r, line);
    if (ks_tokens_is(line, 0, "include"))
        include(r, line);
    else if (r->is_cautious && taken(r) != YES && ks_tokens_among(line, 0, "define undef"))
        doubt(r, ks_tokens_slice(line, 1, 2));
    else if (ks_tokens_is(line, 0, "define"))
        define(r, ks_tokens_slice(line, 1, line.count));
    else if (ks_tokens_is(line, 0, "undef"))
        ks_macros_undefine(r->certain, line.items[1].text);
}

static bool starts_directive(ks_tokens tokens, size_t at)
{
    return tokens.items[at].starts_line && ks_tokens_is(tokens, at, "#");
}

static void read_text(reader *r, const char *text)
{
    ks_tokens tokens = ks_tokens_of(text, r->arena);
    for (size_t at = 0, end = 0; at < tokens.count; at = end) {
        bool is_directive = starts_directive(tokens, at);
        for (end = at + 1; end < tokens.count; end++)
            if (is_directive ? tokens.items[end].starts_line : starts_directive(tokens, end))
                break;
        if (is_directive)
            obey(r, ks_tokens_slice(tokens, at + 1, end));
        else if (taken(r) != NO)
            add_code(r, ks_tokens_slice(tokens, at, end));
    }
}

static ks_unit read_unit(const ks_unit_input *input, bool is_cautious, ks_arena *arena)
{
    reader r = {.input = input,
                .arena = arena,
                .is_cautious = is_cautious,
                .certain = ks_macros_create(arena),
                .disguises = ks_macros_create(arena),
                .doubtful = ks_macros_create(arena)};
    read_text(&r, input->settings ? input->settings : "");
    for (size_t i = 0; i < input->source_count; i++)
        read_text(&r, input->sources[i]);
    while (r.if_depth > 0)
        obey(&r, ks_tokens_of("endif", arena));
    ks_cursor code = ks_cursor_over(r.code, arena);
    size_t count = directive_count(&r);
    ks_directive *directives = ks_buf_keep(&r.directives, arena);
    const size_t *positions = ks_buf_keep(&r.positions, arena);
    for (size_t i = 0; i < count; i++)
        directives[i].code = code + positions[i];
    ks_map_free(&r.included);
    return (ks_unit){
        {code, code + r.code.count}, ks_buf_keep(&r.in_source, arena), directives, count};
}

ks_unit ks_unit_read(const ks_unit_input *input, ks_arena *arena)
{
    return read_unit(input, false, arena);
}

ks_unit ks_unit_read_cautiously(const ks_unit_input *input, ks_arena *arena)
{
    return read_unit(input, true, arena);
}

ks_span ks_unit_define(const ks_unit *unit, const char *name)
{
    for (size_t i = 0; i < unit->directive_count; i++) {
        ks_span words = unit->directives[i].words;
        if (ks_at(words.first + 1, name) && ks_at(words.first, "define"))
            return (ks_span){words.first + 1, words.end};
    }
    return (ks_span){0};
}
