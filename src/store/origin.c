#include "store/origin.h"

#include "language/languages.h"
#include "store/tables.h"

#include <string.h>
#include <strings.h>

#define ARCH_OPTION "-arch="

static const char *compiler_of_run(const ks_manifest *manifest, const ks_run_info *run,
                                   ks_arena *arena)
{
    const ks_language *language = ks_language_named(manifest->language);
    const char *name =
        language->is_cxx && *run->nvcc_version ? "nvcc_version" : language->version_field;
    const char *version = "";
    for (const ks_field *field = ks_tables[KS_TABLE_RUNS].fields; name && field->name; field++)
        if (strcmp(field->name, name) == 0)
            version = ks_field_get(field, run, arena).s;
    return *version ? ks_arena_format(arena, "%.*s %s", (int)strcspn(name, "_"), name, version)
                    : "";
}

const char *ks_row_arch_name(ks_row_arch arch, ks_arena *arena)
{
    return arch.number > 0 ? ks_arena_format(arena, "sm_%d%.1s", arch.number, &arch.letter) : "";
}

static void take_options(ks_origin *origin, char *lines, int32_t number, ks_arena *arena)
{
    const char **options = NULL;
    size_t capacity = 0;
    const char *first = strsep(&lines, "\n");
    /* A source in PTX has the target that it states, and the driver compiles it for the GPU. */
    if (strncmp(first, ARCH_OPTION, strlen(ARCH_OPTION)) == 0 &&
        ks_arch_number(first + strlen(ARCH_OPTION)) == number)
        origin->arch = first + strlen(ARCH_OPTION);
    while (lines) {
        options = ks_arena_grow(arena, options, &capacity, origin->tuned_option_count + 1,
                                sizeof *options);
        options[origin->tuned_option_count++] = strsep(&lines, "\n");
    }
    origin->tuned_options = options;
}

static ks_origin *read_origin(ks_origins *self, size_t index, const ks_row *row, ks_error *err)
{
    static const ks_run_info no_run = {
        .command = "", .nvrtc_version = "", .nvcc_version = "", .arch = "", .compiler = ""};
    const ks_contents *contents = ks_results_contents(self->results);
    const ks_run_info *run = row->run < 0 ? &no_run : &contents->runs[row->run];
    ks_buf compiler = {0};
    ks_buf options = {0};
    bool ok = ks_results_text(self->results, index, KS_TEXT_COMPILER, &compiler, err) &&
              ks_results_text(self->results, index, KS_TEXT_OPTIONS, &options, err);
    bool says_itself = compiler.size + options.size > 0;
    ks_origin *origin = ks_arena_alloc(self->arena, 1, sizeof *origin);
    origin->arch = origin->run_arch = ks_row_arch_name(ks_arch_of_row(contents, row), self->arena);
    origin->is_by_cupti = row->timer == KS_TIMER_CUPTI;
    origin->run_chose_nvcc = strcmp(run->compiler, "nvcc") == 0;
    origin->compiler = ks_buf_keep(&compiler, self->arena);
    take_options(origin, ks_buf_keep(&options, self->arena), row->arch, self->arena);
    if (!says_itself)
        origin->compiler = compiler_of_run(&contents->manifest, run, self->arena);
    return ok ? origin : NULL;
}

const ks_origin *ks_origin_of(ks_origins *self, size_t index, const ks_row *row, ks_error *err)
{
    ks_key parts[] = {{(uint64_t)row->run, (uint64_t)row->arch}, {0}, {0}, {row->timer, 0}};
    if (!ks_results_text_key(self->results, index, KS_TEXT_COMPILER, &parts[1], err) ||
        !ks_results_text_key(self->results, index, KS_TEXT_OPTIONS, &parts[2], err))
        return NULL;
    if (self->last && memcmp(parts, self->last_parts, sizeof parts) == 0)
        return self->last;
    ks_key key = ks_key_of(parts, sizeof parts);
    ks_origin *origin = ks_map_get_pointer(&self->known, key);
    if (!origin && (origin = read_origin(self, index, row, err)))
        ks_map_put_pointer(&self->known, key, origin);
    memcpy(self->last_parts, parts, sizeof parts);
    return self->last = origin;
}

bool ks_origin_is_by(const ks_origin *origin, const char *compiler_name)
{
    size_t length = strcspn(compiler_name, " ");
    return strcspn(origin->compiler, " ") == length &&
           strncmp(origin->compiler, compiler_name, length) == 0;
}

const char *ks_origin_version(const ks_origin *origin)
{
    const char *blank = strchr(origin->compiler, ' ');
    return blank ? blank + 1 : "";
}

bool ks_origins_differ_in_arch(const ks_origin *a, const ks_origin *b)
{
    return *a->arch && *b->arch && strcmp(a->arch, b->arch) != 0 &&
           strcmp(a->run_arch, b->run_arch) != 0;
}

bool ks_compiler_names_agree(const char *a, const char *b)
{
    size_t shared = KS_MIN(strlen(a), strlen(b));
    const char *rest = a[shared] ? a + shared : b + shared;
    return strncasecmp(a, b, shared) == 0 &&
           (!*rest || strncmp(rest, " with ", strlen(" with ")) == 0);
}

static bool differ_in_compiler(const ks_origin *a, const ks_origin *b)
{
    if (!*a->compiler || !*b->compiler || ks_compiler_names_agree(a->compiler, b->compiler))
        return false;
    return ks_origin_is_by(a, b->compiler) || a->run_chose_nvcc != b->run_chose_nvcc;
}

bool ks_origins_differ(const ks_origin *a, const ks_origin *b)
{
    return ks_origins_differ_in_arch(a, b) || differ_in_compiler(a, b);
}

const char *ks_origin_words(const ks_origin *origin, ks_arena *arena)
{
    return ks_arena_format(arena, "%s%s%s%s%s", *origin->compiler ? "by " : "", origin->compiler,
                           *origin->compiler && *origin->arch ? " " : "",
                           *origin->arch ? "for " : "", origin->arch);
}
