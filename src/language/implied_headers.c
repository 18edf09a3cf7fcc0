#include "language/implied_headers.h"

#include "base/embedded.h"
#include "base/map.h"
#include "cxx/scanner.h"

#include <stdlib.h>
#include <string.h>

/* The names of a header whose stand-in does not spell them out are listed. */
static const struct {
    const char *header;
    bool is_std; /* its names are in that namespace */
    const char *names;
} headers[] = {
    {"math.h", false, NULL},
    {"float.h", false, NULL},
    {"limits.h", false, NULL},
    {"stdint.h", false, NULL},
    {"stddef.h", false, NULL},
    {"stdlib.h", false, NULL},
    {"cmath", true, "isfinite isinf isnan pow signbit fpclassify isnormal isunordered"},
    {"cstddef", true, NULL},
    {"cstdint", true, NULL},
    {"algorithm", true, "clamp max min"},
    {"limits", true, "numeric_limits"},
    {"utility", true, "pair swap"},
    {"type_traits", true,
     "conditional conditional_t enable_if enable_if_t is_floating_point is_floating_point_v "
     "is_integral is_integral_v is_same is_same_v"},
};

typedef struct {
    ks_token name;
    size_t header;
} use;

typedef struct {
    ks_buf uses; /* of the headers' names, the first of each */
    ks_map used, declared, included;
    bool fills_std; /* it puts names of its own there */
} survey;

static ks_key key_of(const ks_token *token)
{
    return ks_key_of(token->at, (size_t)(token->end - token->at));
}

static bool has(const ks_map *map, ks_key key)
{
    return ks_map_get(map, key) != KS_ABSENT;
}

static bool is_among(const ks_token *token, const char *words)
{
    size_t length = (size_t)(token->end - token->at);
    for (const char *at = words; *at; at += strspn(at, " ")) {
        size_t size = strcspn(at, " ");
        if (size == length && memcmp(at, token->at, size) == 0)
            return true;
        at += size;
    }
    return false;
}

static const char *stand_in(const char *name, size_t length)
{
    char *path = ks_format("std/%.*s", (int)length, name);
    const char *text = ks_embedded(path);
    free(path);
    return text;
}

static void note_include(survey *s, const char *name, size_t length)
{
    const char *text = stand_in(name, length);
    if (!text || ks_map_put(&s->included, ks_key_of(name, length), 0) != KS_ABSENT)
        return;
    while ((text = strstr(text, "\n#include <"))) {
        text += strlen("\n#include <");
        note_include(s, text, strcspn(text, ">"));
    }
}

/* The tokens round a name, and what it is in. */
typedef struct {
    ks_token before[3], name, after; /* before[0] is the nearest */
    bool in_condition, in_typedef, in_enum;
} context;

static bool step(context *c)
{
    memmove(c->before + 1, c->before, sizeof c->before - sizeof *c->before);
    c->before[0] = c->name;
    c->name = c->after;
    ks_scan_next(&c->after);
    if (c->name.starts_line || ks_token_spells(&c->name, "#"))
        c->in_condition = ks_token_spells(&c->name, "#") && is_among(&c->after, "if elif");
    c->in_typedef =
        ks_token_spells(&c->name, "typedef") || (c->in_typedef && !ks_token_spells(&c->name, ";"));
    c->in_enum = ks_token_spells(&c->name, "enum") || (c->in_enum && !is_among(&c->name, "; }"));
    return c->name.kind != KS_TOKEN_END;
}

static context start(const char *text)
{
    ks_token none = {.at = "", .end = ""};
    return (context){{none, none, none}, none, ks_scan(text), false, false, false};
}

/* A doubt counts as yes, which leaves the text as it is. So does a test of a macro. */
static bool declares(const context *c)
{
    return c->in_condition || is_among(c->before, "define ifdef ifndef struct class typename") ||
           is_among(c->before, "float double int long short char") ||
           ks_token_spells(&c->after, "=") ||
           (c->in_typedef && is_among(&c->after, "; ,") && !is_among(c->before, "< (")) ||
           (c->in_enum && is_among(c->before, "{ ,"));
}

/* A stand-in offers its macros and typedefs, or in a namespace its using-declarations. */
static bool is_offered(const context *c, bool is_std)
{
    if (c->name.kind != KS_TOKEN_NAME || *c->name.at == '_')
        return false;
    if (is_std)
        return ks_token_spells(&c->before[1], "using") || ks_token_spells(c->before, "using");
    return ks_token_spells(c->before, "define") || (c->in_typedef && is_among(&c->after, "; ,"));
}

/* The index of the header that has this name, or KS_ABSENT. */
static uint64_t header_of(const ks_token *name, bool is_std)
{
    static ks_map offers[2]; /* kept, since each of many candidates is surveyed */
    for (size_t i = offers[0].count ? 0 : KS_COUNT(headers); i-- > 0;) {
        ks_map *map = &offers[headers[i].is_std];
        for (context c = start(headers[i].names ? headers[i].names : ""); step(&c);)
            ks_map_put(map, key_of(&c.name), i);
        for (context c = start(stand_in(headers[i].header, strlen(headers[i].header))); step(&c);)
            if (is_offered(&c, headers[i].is_std))
                ks_map_put(map, key_of(&c.name), i);
    }
    return ks_map_get(&offers[is_std], key_of(name));
}

static void note_name(survey *s, const context *c)
{
    if (ks_token_spells(c->before, "namespace") && ks_token_spells(&c->name, "std"))
        s->fills_std = s->fills_std || !ks_token_spells(&c->before[1], "using");
    bool is_std = ks_token_spells(c->before, "::") && ks_token_spells(&c->before[1], "std") &&
                  !ks_token_spells(&c->before[2], "::");
    uint64_t header = header_of(&c->name, is_std);
    if (header == KS_ABSENT || (!is_std && is_among(c->before, ":: . -> undef")))
        return;
    if (!is_std && declares(c))
        ks_map_put(&s->declared, key_of(&c->name), 0);
    else if (ks_map_put(&s->used, key_of(&c->name), header) != header)
        ks_buf_add(&s->uses, &(use){c->name, header}, sizeof(use));
}

static void survey_text(survey *s, const char *text)
{
    for (context c = start(text); step(&c);) {
        size_t length = ks_token_spells(&c.name, "include") ? ks_header_name_length(&c.after) : 0;
        if (length > 0)
            note_include(s, c.after.at + 1, length);
        else if (c.name.kind == KS_TOKEN_NAME)
            note_name(s, &c);
    }
}

bool ks_is_job_macro(const ks_job *job, const char *name)
{
    bool found = false;
    for (size_t i = 0; !found && i < job->param_count; i++)
        found = job->params[i].define && strcmp(job->params[i].name, name) == 0;
    for (size_t i = 0; !found && i < job->define_count; i++)
        found = strcmp(job->defines[i].name, name) == 0;
    for (size_t i = 0; !found && i < job->option_count; i++) {
        const char *at = job->options[i];
        at += strncmp(at, "-D", 2) == 0 ? 2 : strncmp(at, "--define-macro=", 15) == 0 ? 15 : 0;
        found = strcspn(at, "=") == strlen(name) && strncmp(at, name, strlen(name)) == 0;
    }
    return found;
}

static bool is_lacking(const survey *s, const ks_job *job, const use *one)
{
    const char *header = headers[one->header].header;
    if (has(&s->included, ks_key_of(header, strlen(header))))
        return false;
    if (headers[one->header].is_std)
        return !s->fills_std;
    char *name = ks_copy(one->name.at, (size_t)(one->name.end - one->name.at));
    bool is_macro = ks_is_job_macro(job, name);
    free(name);
    return !is_macro && !has(&s->declared, key_of(&one->name));
}

void ks_implied_includes(const ks_job *job, const ks_kernel *kernel, ks_buf *out)
{
    survey s = {0};
    for (size_t i = 0; i < kernel->source_count; i++)
        survey_text(&s, kernel->sources[i].text);
    for (size_t i = 0; i < job->header_count; i++)
        if (!job->headers[i].standard && !ks_file_is_python(&job->headers[i]))
            survey_text(&s, job->headers[i].text);
    for (size_t i = 0; i < job->option_count; i++) {
        const char *name = strstr(job->options[i], "-include=");
        if (name)
            note_include(&s, strchr(name, '=') + 1, strlen(strchr(name, '=') + 1));
    }
    const use *uses = (const use *)s.uses.data;
    for (size_t i = 0; i < s.uses.size / sizeof *uses; i++) {
        const char *header = headers[uses[i].header].header;
        if (!is_lacking(&s, job, &uses[i]))
            continue;
        ks_buf_printf(out, "#include <%s>\n", header);
        note_include(&s, header, strlen(header));
    }
    ks_buf_free(&s.uses);
    ks_map_free(&s.used);
    ks_map_free(&s.declared);
    ks_map_free(&s.included);
}
