#include "job_file/solutions.h"

#include "base/file.h"
#include "base/map.h"
#include "job_file/candidate_faults.h"
#include "job_file/problems.h"
#include "job_file/target.h"
#include "language/languages.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_SOLUTIONS = 1 << 22 };

#define NO_PROBLEM UINT32_MAX

typedef struct {
    ks_candidate_place place;
    const char *id; /* NULL for one with a fault, until all are found */
    size_t number;  /* in the order of finding */
} solution;

/* Files or lines that are passed over. The first is named in a warning. */
typedef struct {
    size_t count;
    const char *first;
} leftovers;

typedef struct {
    ks_job_reader r; /* the job's, with a scratch that lasts for one solution */
    const ks_candidates *set;
    ks_map problems, ids;
    solution *found;
    size_t count, capacity;
    const char *subfolder; /* that is being walked, with its problem */
    size_t workload;
    leftovers strays, others;
    ks_arena scratch;
} indexer;

static void leave(indexer *x, leftovers *kind, const char *name)
{
    if (kind->count++ == 0)
        kind->first = ks_arena_strdup(x->r.arena, name);
}

static uint64_t problem_named(const indexer *x, const char *name)
{
    return ks_map_get(&x->problems, ks_key_of(name, strlen(name)));
}

static bool read_id(ks_job_reader *r, const ks_node *map, const char **id)
{
    const ks_node *own = ks_own_keys(map);
    const ks_node *parent = ks_node_get(own, "parent");
    if (!ks_field_map(r, map, "a solution", SIZE_MAX) ||
        !ks_field_text(r, ks_node_get(map, "id"), "id", id) ||
        !ks_field_keys(r, own, "a solution's `ksweep`", "workload parent"))
        return false;
    if (parent && parent->kind != KS_NODE_SCALAR)
        return ks_fail_at(r->err, parent, "parent must be the id of one solution");
    return ks_is_candidate_id(*id) ||
           ks_fail_at(r->err, map, "a solution needs an `id`: one line of 1 to %d bytes",
                      KS_LONGEST_ID);
}

/* With one problem, a line need not name it. */
static const char *problem_of_line(const ks_job *job, const ks_node *map, ks_error *err)
{
    const ks_node *name = ks_node_get(ks_own_keys(map), "workload");
    name = name ? name : ks_node_get(map, "problem");
    if (name && name->kind == KS_NODE_SCALAR)
        return name->text;
    if (!name && job->workload_count == 1)
        return job->workloads[0].name;
    ks_node_error(err, map, "a solution needs a `problem`: the name of one of the job's");
    return NULL;
}

static const char *source_of_line(const ks_node *map, ks_arena *arena, ks_error *err)
{
    const ks_node *node = ks_node_get(map, "source");
    if (!node || !ks_node_is_string(node)) {
        ks_node_error(err, map, "a solution needs its text in `source`");
        return NULL;
    }
    const char *text = ks_text_clean(arena, (ks_bytes){node->text, strlen(node->text)}, err);
    if (!text)
        ks_node_blame(err, map);
    return text;
}

/* False if the problem has a solution with this id already. */
static bool take_id(indexer *x, uint32_t workload, const char *id)
{
    const char *both = ks_arena_format(&x->scratch, "%u %s", workload, id);
    return ks_map_put(&x->ids, ks_key_of(both, strlen(both)), 0) == KS_ABSENT;
}

static bool add(indexer *x, ks_candidate_place at, const char *id)
{
    if (x->count == MAX_SOLUTIONS)
        return ks_fail(x->r.err, KS_BAD_INPUT, "%s: the limit is %d solutions; split the set",
                       x->set->path, MAX_SOLUTIONS);
    at.file = at.file ? ks_arena_strdup(x->r.arena, at.file) : NULL;
    x->found = ks_grow(x->found, &x->capacity, x->count + 1, sizeof *x->found);
    x->found[x->count] = (solution){at, id, x->count};
    x->count++;
    return true;
}

/* False for a stray, which the job has no problem for. */
static bool find_problem(indexer *x, const char *name, ks_candidate_place *at)
{
    uint64_t workload = problem_named(x, name);
    if (workload == KS_ABSENT)
        leave(x, &x->strays, name);
    at->workload = (uint32_t)workload;
    return workload != KS_ABSENT;
}

static bool add_unusable(indexer *x, ks_candidate_place at, const char *line)
{
    at.fault = ks_candidate_fault_of(&x->r, &at, line);
    at.workload = line ? NO_PROBLEM : at.workload;
    if (line && at.fault->workload && !find_problem(x, at.fault->workload, &at))
        return true;
    return add(x, at, NULL);
}

static bool add_text(indexer *x, ks_candidate_place at, const char *line)
{
    ks_job_reader *r = &x->r;
    ks_candidate_text text;
    if (!ks_candidate_fetch(x->set->path, &at, line, r->scratch, &text, r->err))
        return add_unusable(x, at, line);
    if (line && ks_is_blank(text.json))
        return true;
    const ks_node *map =
        ks_json_parse(r->scratch, text.place.file, text.place.line, text.json, r->err);
    const char *id = at.file ? ks_stem_of(r->arena, at.file) : "";
    if (!map || !read_id(r, map, &id))
        return add_unusable(x, at, line);
    const char *name = line ? problem_of_line(r->job, map, r->err) : "";
    if (!name || (line && !source_of_line(map, r->scratch, r->err)))
        return add_unusable(x, at, line);
    if (line && !find_problem(x, name, &at))
        return true;
    at.content = text.content;
    if (take_id(x, at.workload, id))
        return add(x, at, id);
    ks_node_error(r->err, &text.place, "the problem '%s' has two solutions '%s'; rename one",
                  r->job->workloads[at.workload].name, id);
    return add_unusable(x, at, line);
}

/* A line that does not say what it solves goes with the solution before it, or else the first. */
static void name_unusable(indexer *x)
{
    size_t first = 0;
    while (first < x->count && x->found[first].place.workload == NO_PROBLEM)
        first++;
    uint32_t workload = first < x->count ? x->found[first].place.workload : 0;
    for (solution *one = x->found; one < x->found + x->count; one++) {
        workload = one->place.workload == NO_PROBLEM ? workload : one->place.workload;
        one->place.workload = workload;
        for (size_t attempt = 0; !one->id; attempt++) {
            const char *id = ks_id_for_fault(&one->place, attempt, x->r.arena);
            one->id = take_id(x, workload, id) ? id : NULL;
        }
    }
}

static bool visit(void *context, ks_candidate_place at, const char *line);

static bool walk_subfolder(indexer *x, const char *name)
{
    uint64_t workload = x->subfolder ? KS_ABSENT : problem_named(x, name);
    if (workload == KS_ABSENT) {
        leave(x, x->subfolder ? &x->others : &x->strays, name);
        return true;
    }
    char *path = ks_path_join(x->set->path, name);
    x->subfolder = ks_path_name(path);
    x->workload = workload;
    bool ok = ks_candidates_walk(path, true, visit, x, x->r.err);
    x->subfolder = NULL;
    free(path);
    return ok;
}

/* Beside the subfolders, a file is for the problem of its name. */
static bool visit(void *context, ks_candidate_place at, const char *line)
{
    indexer *x = context;
    ks_arena *arena = &x->scratch;
    ks_arena_reset(arena);
    if (line)
        return add_text(x, at, line);
    if (ks_has_suffix(at.file, ".json") || strncmp(at.file, "__", 2) == 0)
        return true;
    at.file = x->subfolder ? ks_path_in(arena, x->subfolder, at.file) : at.file;
    struct stat status;
    if (stat(ks_path_in(arena, x->set->path, at.file), &status) == 0 && S_ISDIR(status.st_mode))
        return walk_subfolder(x, at.file);
    uint64_t workload = x->subfolder ? x->workload
                        : x->r.job->workload_count == 1
                            ? 0
                            : problem_named(x, ks_stem_of(arena, at.file));
    if (!ks_is_module_file(at.file) || workload == KS_ABSENT) {
        leave(x, ks_is_module_file(at.file) ? &x->strays : &x->others, at.file);
        return true;
    }
    at.workload = (uint32_t)workload;
    return add_text(x, at, NULL);
}

static bool find_all(indexer *x)
{
    const ks_job *job = x->r.job;
    const ks_candidates *set = x->set;
    bool ok = true;
    for (uint32_t w = 0; w < job->workload_count; w++) {
        const char *name = job->workloads[w].name;
        ks_map_put(&x->problems, ks_key_of(name, strlen(name)), w);
        const char *id = job->is_served ? "" : KS_COMPILED_ID;
        if (ok && (job->is_served || x->r.keeps_compiled) && take_id(x, w, id))
            ok = add(x, (ks_candidate_place){.workload = w, .is_compiled = true}, id);
    }
    if (!ok || job->is_served || !set->path)
        return ok;
    if (!ks_is_module_file(set->path) || set->path == set->folder)
        return ks_candidates_walk(set->path, set->path == set->folder, visit, x, x->r.err);
    const char *file = ks_path_name(set->path);
    ((ks_candidates *)set)->path = set->folder;
    return visit(x, (ks_candidate_place){.file = file}, NULL);
}

static int by_problem(const void *a, const void *b)
{
    const solution *x = a;
    const solution *y = b;
    return x->place.workload != y->place.workload
               ? (x->place.workload < y->place.workload ? -1 : 1)
               : (x->number > y->number) - (x->number < y->number);
}

static void keep_index(ks_job_reader *r, indexer *x, ks_candidates *set, ks_value *table,
                       leftovers *idle)
{
    ks_job *job = r->job;
    ks_candidate_place *places = ks_arena_alloc(r->arena, x->count, sizeof *places);
    ks_value *ids = ks_arena_alloc(r->arena, x->count, sizeof *ids);
    size_t *firsts = ks_arena_alloc(r->arena, job->workload_count, sizeof *firsts);
    size_t kept = 0;
    name_unusable(x);
    qsort(x->found, x->count, sizeof *x->found, by_problem);
    for (size_t w = 0, next = 0; w < job->workload_count; w++) {
        size_t first = next;
        for (; next < x->count && x->found[next].place.workload == w; next++) {
            places[next] = x->found[next].place;
            places[next].workload = (uint32_t)kept;
            ids[next] = ks_string(x->found[next].id);
        }
        if (next == first) {
            leave(x, idle, job->workloads[w].name);
            continue;
        }
        firsts[kept] = first;
        table[kept] = ks_list(ids + first, next - first);
        r->workloads[kept++] = r->workloads[w];
    }
    job->workload_count = kept;
    set->places = places;
    set->firsts = firsts;
}

static void warn_of(ks_job_reader *r, const ks_node *node, leftovers kind, const char *what)
{
    if (kind.count > 0)
        ks_reader_warn(r, node, "left out, as %s: '%.200s'%s", what, kind.first,
                       kind.count > 1 ? ks_arena_format(r->scratch, " and %zu more", kind.count - 1)
                                      : "");
}

bool ks_read_solutions(ks_job_reader *r, ks_value *table)
{
    const ks_node *node = ks_node_get(r->root, "candidates");
    node = node ? node : r->root;
    ks_candidates *set = (ks_candidates *)r->job->candidates;
    const ks_param id = {"id", false, ks_node_where(r->arena, node)};
    r->job->params = ks_arena_copy(r->arena, &id, sizeof id);
    indexer x = {.r = *r, .set = set};
    x.r.scratch = &x.scratch;
    leftovers idle = {0};
    bool ok = find_all(&x);
    if (ok && x.count == 0)
        ok = ks_fail_at(r->err, node, "%s holds no solution of any of the job's problems%s",
                        set->path,
                        set->path != set->folder ? ""
                        : r->job->workload_count > 1
                            ? "; give each problem a subfolder of its name, with .py files"
                            : " (.py files)");
    if (ok)
        keep_index(r, &x, set, table, &idle);
    ok = ok && ks_tell_faults(r, set->places, x.count);
    warn_of(r, node, x.strays, "the job has no such problem");
    warn_of(r, node, x.others, "a solution is one .py file");
    warn_of(r, node, idle, "they have no solution");
    free(x.found);
    ks_map_free(&x.problems);
    ks_map_free(&x.ids);
    ks_arena_free(&x.scratch);
    return ok;
}

bool ks_index_submitted_solution(ks_job_reader *r, const ks_node *map, const char *line,
                                 size_t *workload)
{
    ks_job *job = r->job;
    const char *id = "";
    const char *name = read_id(r, map, &id) ? problem_of_line(job, map, r->err) : NULL;
    if (!name)
        return false;
    for (*workload = 0; strcmp(job->workloads[*workload].name, name) != 0;)
        if (++*workload == job->workload_count)
            return ks_fail_at(r->err, map, "the job has no problem '%.200s'", name);
    ks_candidates *set = ks_arena_copy(r->arena, job->candidates, sizeof *set);
    const ks_candidate_place at = {.length = (uint32_t)strlen(line),
                                   .line = (uint32_t)map->line,
                                   .content = ks_key_of(line, strlen(line)),
                                   .workload = (uint32_t)*workload};
    set->line = line;
    set->places = ks_arena_copy(r->arena, &at, sizeof at);
    set->firsts = NULL;
    job->candidates = set;
    ks_value *lists = ks_arena_alloc(r->arena, 3, sizeof *lists);
    lists[2] = ks_string(id);
    lists[1] = ks_list(&lists[2], 1);
    lists[0] = ks_list(&lists[2], 0);
    ks_workload *workloads =
        ks_arena_copy(r->arena, job->workloads, job->workload_count * sizeof *workloads);
    for (size_t w = 0; w < job->workload_count; w++)
        workloads[w].values = &lists[w == *workload];
    job->workloads = workloads;
    return true;
}

bool ks_read_solution(const ks_job *job, const ks_candidate_place *at,
                      const ks_candidate_text *text, ks_arena *arena, ks_kernel *kernel,
                      ks_error *err)
{
    const char *source = text->source;
    if (!source) {
        const ks_node *map =
            ks_json_parse(arena, text->place.file, text->place.line, text->json, err);
        if (!map || !(source = source_of_line(map, arena, err)))
            return false;
    }
    const ks_file files[] = {{"solution.py", ks_text_as_utf8(arena, source), false},
                             {"problem.py", job->workloads[at->workload].task, false}};
    *kernel = job->kernel;
    kernel->sources = ks_arena_copy(arena, files, sizeof files);
    kernel->source_count = KS_COUNT(files);
    return true;
}
