#include "job_file/corpus.h"

#include "base/file.h"
#include "base/json_writer.h"
#include "job_file/candidate_faults.h"
#include "job_file/candidate_meta.h"
#include "job_file/inline_headers.h"

#include <string.h>
#include <sys/stat.h>

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

const char *ks_job_text_of_corpus(const char *path, ks_arena *arena)
{
    bool is_tree = is_folder(path);
    bool has_lines = ks_has_suffix(path, ".jsonl") || ks_has_suffix(path, ".ndjson");
    if (!is_tree && !(has_lines && ks_file_exists(path)))
        return NULL;
    const char *name = is_tree ? ks_path_name(ks_real_path(arena, path)) : ks_stem_of(arena, path);
    ks_buf text = {0};
    ks_emit_open(&text, NULL, '{');
    ks_emit_text(&text, "name", name[0] && !strchr(name, '\n') ? name : "corpus");
    ks_emit_text(&text, "corpus", is_tree ? "." : ks_path_name(path));
    ks_buf_add_text(&text, "}\n");
    return ks_buf_keep(&text, arena);
}

const char *ks_job_folder_of(const char *path, ks_arena *arena)
{
    return is_folder(path) ? path : ks_folder_of(arena, path);
}

bool ks_read_corpus_key(ks_job_reader *r)
{
    const ks_node *root = r->root;
    if (!ks_node_get(root, "corpus"))
        return true;
    if (r->job->is_served)
        return ks_fail(r->err, KS_BAD_INPUT, "%s is a corpus, which cannot be served",
                       r->job->path);
    if (!ks_field_keys(r, root, "a job with a `corpus`",
                       "corpus name task licence license $schema arch compiler compiler_options "
                       "include_dirs constants defines restrictions search timing"))
        return false;
    ks_node *map = ks_node_new(r->scratch, KS_NODE_MAP, root);
    for (size_t i = 0; i < root->count; i++) {
        const ks_node *key = root->keys[i];
        bool is_corpus = strcmp(key->text, "corpus") == 0;
        ks_node_add(r->scratch, map,
                    is_corpus ? ks_node_string(r->scratch, "candidates", key) : key,
                    root->items[i]);
    }
    r->root = map;
    r->has_corpus = true;
    return true;
}

/* Gives the JSON of a source, and in *source its text. */
static const ks_node *read_keys(const ks_candidate_text *text, ks_arena *arena, const char **source,
                                ks_error *err)
{
    const ks_node *map = ks_json_parse(arena, text->place.file, text->place.line, text->json, err);
    if (!map || !ks_field_map(&(ks_job_reader){.err = err}, map, "a source's JSON", SIZE_MAX))
        return NULL;
    if ((*source = text->source))
        return map;
    for (size_t i = 0; ks_corpus_text_keys[i]; i++) {
        const ks_node *node = ks_node_get(map, ks_corpus_text_keys[i]);
        if (!ks_node_is_string(node))
            continue;
        *source = ks_text_clean(arena, (ks_bytes){node->text, strlen(node->text)}, err);
        return *source || ks_blame(err, node) ? map : NULL;
    }
    ks_node_error(err, map,
                  "a line of a corpus needs its text in `source`, `content`, `code` or `text`");
    return NULL;
}

const char *ks_corpus_id(ks_job_reader *r, const ks_candidate_place *at,
                         const ks_candidate_text *text)
{
    const char *source = NULL;
    const ks_node *map = read_keys(text, r->scratch, &source, r->err);
    const char *id = at->file ? ks_arena_strdup(r->arena, at->file)
                              : ks_arena_format(r->arena, "line %u", (unsigned)at->line);
    if (!map || !ks_field_text(r, ks_node_get(map, "id"), "id", &id))
        return NULL;
    if (ks_is_candidate_id(id))
        return id;
    ks_node_error(r->err, map, "an id is one line of 1 to %d bytes", KS_LONGEST_ID);
    return NULL;
}

bool ks_read_corpus_source(const ks_job *job, const ks_candidate_place *at,
                           const ks_candidate_text *text, ks_arena *arena, ks_kernel *kernel,
                           ks_error *err)
{
    const ks_candidates *set = job->candidates;
    const ks_header_places places = {set->folder, set->tree, job->open_folders,
                                     job->open_folder_count};
    ks_file file = {.name = at->file ? at->file : "source.cu"};
    if (!read_keys(text, arena, &file.text, err) ||
        !(file.text = ks_inline_headers(&places, file, arena, err)))
        return false;
    *kernel = job->kernel;
    kernel->sources = ks_arena_copy(arena, &file, sizeof file);
    kernel->source_count = 1;
    return true;
}
