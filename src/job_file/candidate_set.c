#include "job_file/candidate_set.h"

#include "base/map.h"
#include "job_file/file_tree.h"
#include "job_file/known_faults.h"
#include "job_file/target.h"

#include <string.h>
#include <sys/stat.h>

typedef struct {
    ks_job_reader *r;
    ks_candidates *set;
    ks_map workloads; /* that have been named */
    bool any_is_free; /* to run in every workload */
    ks_arena scratch;
} surveyor;

/* Parsing is most of the cost of a large set. JSON may spell a letter as an escape. */
static bool is_worth_parsing(const char *json, size_t length)
{
    static const char *const marks[] = {"ksweep", KS_MULTIPROCESSORS, "\\u006", "\\u007"};
    for (size_t i = 0; i < KS_COUNT(marks); i++)
        if (memmem(json, length, marks[i], strlen(marks[i])))
            return true;
    return false;
}

static bool add_param_names(surveyor *s, const ks_node *params)
{
    ks_texts *names = &s->set->param_names;
    if (!params || params->kind != KS_NODE_MAP || params->count > KS_MAX_NAMES)
        return true;
    for (size_t i = 0; i < params->count; i++) {
        const ks_node *key = params->keys[i];
        if (ks_name_index(key->text, names->items, names->count) < names->count)
            continue;
        if (names->count == KS_MAX_NAMES)
            return ks_fail_at(s->r->err, key,
                              "the limit is %d names of parameters, over all candidates; use the "
                              "same names, or split the set",
                              KS_MAX_NAMES);
        ks_texts_add(s->r->arena, names, ks_arena_strdup(s->r->arena, key->text));
    }
    return true;
}

static void add_workload_name(surveyor *s, const char *name)
{
    if (name && ks_map_put(&s->workloads, ks_key_of(name, strlen(name)), 0) == KS_ABSENT)
        ks_texts_add(s->r->arena, &s->set->workload_names, ks_arena_strdup(s->r->arena, name));
}

static bool survey_keys(surveyor *s, const ks_node *map)
{
    static const char *const launch_keys[] = {"block", "grid", "problem_size", "grid_div",
                                              "shared_bytes"};
    const ks_node *own = ks_own_keys(map);
    const ks_node *workload = ks_node_get(own, "workload");
    s->set->mentions_count |= ks_mentions_count(own);
    for (size_t i = 0; i < KS_COUNT(launch_keys); i++)
        s->set->mentions_count |= ks_mentions_count(ks_node_get(map, launch_keys[i]));
    s->any_is_free |= !workload;
    add_workload_name(s, workload ? workload->text : NULL);
    return add_param_names(s, ks_node_get(own, "params"));
}

static bool survey(void *context, ks_candidate_place at, const char *line)
{
    surveyor *s = context;
    const char *path = s->set->path;
    if (!line && !ks_is_kernel_file(at.file))
        return true;
    const ks_known_fault *fault = ks_known_faults_find(s->r->known_faults, &at);
    if (fault) {
        add_workload_name(s, fault->workload);
        return true;
    }
    ks_arena_reset(&s->scratch);
    const char *json = line ? line : ks_candidate_description(path, at.file, &s->scratch);
    size_t length = line ? at.length : json ? strlen(json) : 0;
    if (!json || !is_worth_parsing(json, length)) {
        s->any_is_free |= !line || memchr(line, '{', length);
        return true;
    }
    ks_candidate_text text;
    ks_error told_later;
    return !ks_candidate_fetch(path, &at, line, &s->scratch, &text, &told_later) ||
           survey_keys(s, ks_json_parse(&s->scratch, text.place.file, text.place.line, text.json,
                                        &told_later));
}

/* Those that the job names only say where to look for headers. Any that comes may use the count of
 * multiprocessors, or be a host function. */
static bool await_candidates(ks_job_reader *r, ks_candidates *set)
{
    struct stat status;
    r->candidate_folder = set->folder = !set->path ? r->folder
                                        : stat(set->path, &status) == 0 && S_ISDIR(status.st_mode)
                                            ? set->path
                                            : ks_folder_of(r->arena, set->path);
    set->path = KS_SUBMISSIONS_NAME;
    if (ks_job_has_problems(r->job))
        return true;
    set->mentions_count = r->job->timing.has_functions = true;
    for (size_t i = 0; i < KS_SPARE_PARAMS; i++)
        ks_texts_add(r->arena, &set->param_names, "");
    return true;
}

static bool survey_corpus(ks_job_reader *r, ks_candidates *set)
{
    set->is_corpus = true;
    if (set->folder != set->path)
        return true;
    r->candidate_folder = set->folder = set->path = ks_real_path(r->arena, set->path);
    if (!(set->tree = ks_file_tree_read(set->path, r->arena, r->err)))
        return false;
    for (size_t i = 0; i < set->tree->unread.count; i++)
        ks_texts_add(r->arena, &r->warnings, set->tree->unread.items[i]);
    return true;
}

bool ks_survey_candidates(ks_job_reader *r)
{
    const ks_node *node = ks_node_get(r->root, "candidates");
    ks_candidates *set = ks_arena_alloc(r->arena, 1, sizeof *set);
    r->job->candidates = set;
    if (!ks_field_path(r, node, "candidates", &set->path))
        return false;
    const ks_node *rival =
        ks_node_get(r->root, ks_node_get(r->root, "source") ? "source" : "params");
    if (rival)
        return ks_fail_at(r->err, rival,
                          "candidates take the place of `source` and `params`; remove this (a "
                          "candidate has its own `params`, under `ksweep`, and a reference its own "
                          "`source`, under `verify`)");
    if (r->job->is_served)
        return await_candidates(r, set);
    if (!set->path) /* torch.compile writes them all */
        return true;
    struct stat status;
    if (stat(set->path, &status) != 0 || !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
        return ks_fail_at(r->err, node,
                          "there is no file or folder %s; paths start at the job file", set->path);
    r->candidate_folder = set->folder =
        S_ISDIR(status.st_mode) ? set->path : ks_folder_of(r->arena, set->path);
    if (ks_job_has_problems(r->job))
        return true;
    if (r->has_corpus)
        return survey_corpus(r, set);
    surveyor s = {.r = r, .set = set};
    bool ok = ks_candidates_walk(set->path, set->folder == set->path, survey, &s, r->err);
    if (s.any_is_free)
        set->workload_names.count = 0;
    ks_map_free(&s.workloads);
    ks_arena_free(&s.scratch);
    return ok;
}
