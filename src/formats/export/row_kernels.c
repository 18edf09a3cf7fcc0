#include "formats/export/row_kernels.h"

#include "formats/export/with_modules.h"
#include "language/kernel_name.h"
#include "language/languages.h"

#include <string.h>

static const char *name_of(const ks_ptx_item *item, ks_arena *arena)
{
    return ks_arena_copy(arena, item->name.at, (size_t)(item->name.end - item->name.at));
}

/* A name expression for each step; for a row without steps, the job's. "" for a host function. */
static const char **step_names(ks_export_row *item, size_t *count)
{
    const ks_manifest *manifest = item->manifest;
    const ks_row *row = &item->row;
    *count = KS_MAX(row->launch_count, 1);
    const char **names = ks_arena_alloc(&item->arena, *count, sizeof *names);
    const ks_job job = {.params = manifest->params, .param_count = manifest->param_count};
    if (row->launch_count == 0)
        names[0] = manifest->is_function || row->candidate_key >= 0
                       ? ""
                       : ks_entry_name(&(ks_source_template){.job = &job}, manifest->kernel,
                                       row->params, &item->arena);
    for (size_t i = 0; i < row->launch_count; i++)
        names[i] = row->launches[i].grid[0] < 0 ? "" : row->launches[i].kernel;
    return names;
}

/* A row keeps the mangled name of its first step only. Most others can be told by their bare names.
 * For the instances of one template, only the compiler knows. */
static const char *entry_of_step(ks_export_row *item, const ks_row_kernels *kernels,
                                 const char *name)
{
    if (ks_ptx_kernel_named(&kernels->module, name))
        return name;
    char *bare = ks_arena_copy(&item->arena, name, strcspn(name, "< "));
    bare = strrchr(bare, ':') ? strrchr(bare, ':') + 1 : bare;
    const char *part = ks_arena_format(&item->arena, "%zu%s", strlen(bare), bare);
    ks_buf namesakes = {0};
    size_t count = 0;
    for (size_t i = 0; i < kernels->module.count; i++) {
        const ks_ptx_item *other = &kernels->module.items[i];
        const char *entry = other->is_entry && other->has_body ? name_of(other, &item->arena) : "";
        if (strstr(entry, part))
            ks_buf_printf(&namesakes, "%s%s", count++ ? " " : "", entry);
    }
    const char *found = ks_buf_keep(&namesakes, &item->arena);
    return count == 1 || kernels->module.count == 0 || !kernels->language->is_cxx
               ? found
               : ks_standalone_entry_of(item->standalone, name, ks_key_of(found, strlen(found)));
}

static void add_kernel(ks_export_row *item, ks_row_kernels *kernels, const char *entry,
                       const char *name, const ks_row_launch *step)
{
    for (size_t i = 0; *entry && i < kernels->count; i++)
        if (strcmp(kernels->items[i].entry, entry) == 0)
            return;
    ks_arena *arena = &item->arena;
    const char *source = kernels->variant.source;
    ks_rewrite rewrite = {.is_found = true};
    if (kernels->language->is_assembly)
        rewrite.refusal = "it has no source but its PTX";
    else if (!*source)
        rewrite.refusal = "it has no source";
    else if (!kernels->language->is_cxx)
        rewrite.code = ks_with_modules(item->manifest, source, arena);
    else
        rewrite = ks_standalone_kernel(item->standalone, entry, name);
    rewrite.code = rewrite.code ? ks_arena_strdup(arena, rewrite.code) : NULL;
    rewrite.instance = rewrite.instance ? ks_arena_strdup(arena, rewrite.instance) : NULL;
    kernels->items[kernels->count++] =
        (ks_row_kernel){ks_arena_strdup(arena, entry), step, rewrite};
}

static void add_all_entries(ks_export_row *item, ks_row_kernels *kernels)
{
    for (size_t i = 0; i < kernels->module.count; i++) {
        const ks_ptx_item *kernel = &kernels->module.items[i];
        size_t place = kernels->count;
        if (kernel->is_entry && kernel->has_body)
            add_kernel(item, kernels, name_of(kernel, &item->arena), "", NULL);
        if (kernels->count == place)
            continue;
        /* Such sources have host code, which may be all that keeps a kernel in the module. */
        ks_rewrite *source = &kernels->items[place].source;
        source->is_doubtful = true;
        if (source->code && !source->is_found)
            *source = (ks_rewrite){.refusal = "its kernel is a library's, or was not found in "
                                              "the source"};
    }
}

bool ks_row_kernels_of(ks_export_row *item, ks_row_kernels *kernels, ks_error *err)
{
    *kernels = (ks_row_kernels){0};
    ks_compiled_variant *variant = &kernels->variant;
    if (!ks_export_row_variant(item, variant, err))
        return false;
    const ks_language *language = kernels->language =
        ks_language_of_row(item->manifest->language, variant->source, variant->ptx);
    kernels->module = ks_ptx_module_of(language->serve ? "" : variant->ptx, &item->arena);
    size_t count = 0;
    const char **names = step_names(item, &count);
    if (language->is_cxx && *variant->source) {
        if (!ks_export_row_standalone(item, err))
            return false;
        ks_standalone_take(item->standalone, variant, names, count);
    }
    kernels->items =
        ks_arena_alloc(&item->arena, count + kernels->module.count, sizeof *kernels->items);
    const ks_row_launch *steps = item->row.launch_count ? item->row.launches : NULL;
    bool is_one = ks_export_row_runs(item) == KS_RUNS_ONE_KERNEL &&
                  ks_ptx_kernel_named(&kernels->module, variant->entry);
    bool names_all = is_one || steps;
    if (is_one)
        add_kernel(item, kernels, variant->entry, names[0], steps);
    for (size_t i = 0; !is_one && steps && !language->serve && i < count; i++) {
        names_all &= *names[i] != '\0';
        if (*names[i] && *variant->source)
            add_kernel(item, kernels, entry_of_step(item, kernels, names[i]), names[i], &steps[i]);
    }
    if (!names_all)
        add_all_entries(item, kernels);
    if (kernels->count == 0)
        add_kernel(item, kernels, "", names[0], NULL);
    return true;
}
