#include "job_file/problems.h"

#include "base/file.h"
#include "language/languages.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum { DIGEST_LETTERS = 16 };

static const char job_keys[] = "name licence license $schema problem problems candidates precision "
                               "torch_compile seed verify restrictions metrics objective search "
                               "timing arch";

static const char only_for_problems[] = "it is for a job with a PyTorch `problem`";

typedef struct {
    ks_job_reader *r;
    const char *path;
    const ks_node *place;
    ks_node *workloads;
    ks_arena scratch; /* for one line */
} lister;

const ks_node *ks_node_first_of(const ks_node *map, const char *keys, ks_arena *arena)
{
    const ks_node *found = NULL;
    for (char *rest = ks_arena_strdup(arena, keys); rest && !found;)
        found = ks_node_get(map, strsep(&rest, " "));
    return found;
}

static void put_key(ks_arena *arena, ks_node *map, const char *key, const ks_node *item)
{
    ks_node_add(arena, map, ks_node_string(arena, key, map), item);
}

static void put_text(ks_arena *arena, ks_node *map, const char *key, const char *text)
{
    put_key(arena, map, key, ks_node_string(arena, text, map));
}

/* The digest is a constant, so that a resume or a merge refuses a problem that has changed. */
static bool add_problem(lister *l, const char *name, const char *source, const ks_node *place)
{
    ks_arena *arena = l->r->scratch;
    if (l->workloads->count == KS_MAX_PROBLEMS)
        return ks_fail_at(l->r->err, place, "the limit is %d problems; split the set",
                          KS_MAX_PROBLEMS);
    ks_node *workload = ks_node_new(arena, KS_NODE_MAP, place);
    ks_digest digest = ks_sha256(source, strlen(source));
    put_text(arena, workload, "name", ks_arena_strdup(arena, name));
    put_text(arena, workload, "task", ks_arena_strdup(arena, source));
    put_text(arena, workload, "problem_digest",
             ks_arena_format(arena, "'%.*s'", DIGEST_LETTERS, ks_digest_hex(&digest).text));
    ks_node_add(arena, l->workloads, NULL, workload);
    return true;
}

static bool add_file(lister *l, const char *path)
{
    ks_arena *arena = &l->scratch;
    const char *text =
        ks_text_as_utf8(arena, ks_text_read(arena, path, KS_MAX_SOURCE_BYTES, l->r->err));
    return text ? add_problem(l, ks_stem_of(arena, path), text, l->place)
                : ks_blame(l->r->err, l->place);
}

/* The other names of the keys are those of KernelBench's and KernelBook's data sets. */
static bool add_line(lister *l, const ks_candidate_text *line)
{
    ks_arena *arena = &l->scratch;
    ks_error *err = l->r->err;
    const ks_node *map = ks_json_parse(arena, l->path, line->place.line, line->json, err);
    if (!map)
        return false;
    const ks_node *id = ks_node_first_of(map, "id name uuid", arena);
    const ks_node *source = ks_node_first_of(map, "source code python_code", arena);
    const ks_node *entry = ks_node_get(map, "entry_point");
    if (!id || !id->text[0] || !source || !ks_node_is_string(source))
        return ks_fail_at(err, map, "a problem needs an `id`, and its text in `source`");
    const char *text = ks_text_clean(arena, (ks_bytes){source->text, strlen(source->text)}, err);
    if (!text)
        return ks_blame(err, map);
    if (entry && !ks_is_identifier(entry->text))
        return ks_fail_at(err, map, "entry_point must be the name of the problem's class");
    if (entry && strcmp(entry->text, "Model") != 0)
        text = ks_arena_format(arena, "%s\n\nModel = %s\n", text, entry->text);
    return add_problem(l, id->text, text, map);
}

static bool visit(void *context, ks_candidate_place at, const char *line)
{
    lister *l = context;
    ks_arena_reset(&l->scratch);
    if (!line)
        return !ks_is_module_file(at.file) ||
               add_file(l, ks_path_in(&l->scratch, l->path, at.file));
    ks_candidate_text text;
    return ks_candidate_fetch(l->path, &at, line, &l->scratch, &text, l->r->err) &&
           (ks_is_blank(text.json) || add_line(l, &text));
}

static const ks_node *list_problems(ks_job_reader *r, const ks_node *node, bool is_one)
{
    lister l = {r, .place = node, .workloads = ks_node_new(r->scratch, KS_NODE_LIST, node)};
    struct stat status;
    if (!ks_field_path(r, node, is_one ? "problem" : "problems", &l.path))
        return NULL;
    bool ok = stat(l.path, &status) == 0 ||
              ks_fail_at(r->err, node, "there is no file or folder %s; paths start at the job file",
                         l.path);
    if (ok && is_one && S_ISDIR(status.st_mode))
        ok = ks_fail_at(r->err, node, "%s is a folder; name it with `problems`", l.path);
    ok = ok && (is_one || (S_ISREG(status.st_mode) && ks_is_module_file(l.path))
                    ? add_file(&l, l.path)
                    : ks_candidates_walk(l.path, S_ISDIR(status.st_mode), visit, &l, r->err));
    ks_arena_free(&l.scratch);
    ok = ok && (l.workloads->count > 0 ||
                ks_fail_at(r->err, node, "%s holds no problems (.py files, or lines)", l.path));
    return ok ? l.workloads : NULL;
}

static bool read_tolerance(ks_job_reader *r, const char **words)
{
    ks_module_judging *judging = &r->job->timing.modules;
    const ks_node *verify = ks_node_get(r->root, "verify");
    size_t named = 0;
    judging->rtol = judging->atol = NAN;
    if (!ks_field_keys(r, verify, "`verify` of a job with problems",
                       "tolerance rtol atol sanitize") ||
        !ks_field_choice(r, ks_node_get(verify, "tolerance"), "tolerance", "default kernelbench",
                         &named) ||
        !ks_key_number(r, verify, "rtol", 0, INFINITY, &judging->rtol) ||
        !ks_key_number(r, verify, "atol", 0, INFINITY, &judging->atol))
        return false;
    judging->is_kernelbench = named == 1;
    *words = named ? "kernelbench" : "default";
    if (!isnan(judging->rtol))
        *words = ks_arena_format(r->scratch, "%s, rtol %g", *words, judging->rtol);
    if (!isnan(judging->atol))
        *words = ks_arena_format(r->scratch, "%s, atol %g", *words, judging->atol);
    return true;
}

/* What gives the rows their meaning is kept as constants: the results file then has it. */
static const ks_node *read_meaning(ks_job_reader *r)
{
    static const char *const precisions[] = {"own", "float", "half", "bfloat16"};
    size_t precision = 0;
    const char *tolerance = "";
    if (!ks_field_choice(r, ks_node_get(r->root, "precision"), "precision",
                         "own float half bfloat16 fp32 fp16 bf16 float32 float16", &precision) ||
        !read_tolerance(r, &tolerance) ||
        !ks_key_count(r, r->root, "seed", 0, INT32_MAX, &r->job->seed))
        return NULL;
    ks_node *constants = ks_node_new(r->scratch, KS_NODE_MAP, r->root);
    put_text(r->scratch, constants, "precision",
             precisions[precision ? (precision - 1) % 3 + 1 : 0]);
    put_text(r->scratch, constants, "tolerance", ks_quoted(r->scratch, tolerance));
    put_text(r->scratch, constants, "seed",
             ks_arena_format(r->scratch, "%llu", (unsigned long long)r->job->seed));
    return constants;
}

static bool read_torch_compile(ks_job_reader *r)
{
    const ks_node *list = ks_node_get(r->root, "torch_compile");
    for (size_t i = 0; i < ks_node_length(list); i++) {
        size_t use = 0;
        if (!ks_field_choice(r, ks_node_item(list, i), "torch_compile", "baseline solution", &use))
            return false;
        r->job->timing.modules.times_compiled |= use == 0;
        r->keeps_compiled |= use == 1;
    }
    if (r->job->is_served && r->keeps_compiled)
        return ks_fail_at(r->err, list, "a served job has only the solutions that it is sent");
    if (r->keeps_compiled && ks_node_get(ks_node_get(r->root, "verify"), "sanitize"))
        return ks_fail_at(r->err, list,
                          "what torch.compile writes cannot be sanitized in the job "
                          "that writes it; give it a job of its own");
    return r->job->is_served || r->keeps_compiled || ks_node_get(r->root, "candidates") ||
           ks_fail_at(r->err, r->root,
                      "the job has no solutions; name them with `candidates`, or add "
                      "`torch_compile: solution`");
}

bool ks_read_problems(ks_job_reader *r)
{
    ks_job *job = r->job;
    const ks_node *one = ks_node_get(r->root, "problem");
    const ks_node *many = ks_node_get(r->root, "problems");
    if (!one && !many)
        return ks_refuse_keys(r, ks_node_get(r->root, "verify"), "tolerance", only_for_problems) &&
               ks_refuse_keys(r, r->root, "precision torch_compile", only_for_problems);
    if (one && many)
        return ks_fail_at(r->err, many, "give `problem` or `problems`, not both");
    if (r->skips_answers)
        return ks_fail(r->err, KS_BAD_INPUT,
                       "a PyTorch solution is a Python module, with no launch of ksweep's; "
                       "`ksweep show --source` prints it");
    job->timing.modules.is_on = job->timing.has_functions = job->timing.flush_l2 = true;
    job->timing.finalists = 0;
    job->kernel = (ks_kernel){ks_module_language(), "ModelNew", .is_function = true,
                              .where = job->kernel.where};
    const ks_node *constants = NULL;
    const ks_node *workloads = NULL;
    if (!ks_field_keys(r, r->root, "a job with problems", job_keys) ||
        !ks_refuse_keys(r, ks_node_get(r->root, "timing"), "counters energy energy_time",
                        "it is not measured for PyTorch solutions") ||
        !(constants = read_meaning(r)) || !read_torch_compile(r) ||
        !(workloads = list_problems(r, one ? one : many, one != NULL)))
        return false;
    ks_node *root = ks_node_new(r->scratch, KS_NODE_MAP, r->root);
    for (size_t i = 0; i < r->root->count; i++)
        ks_node_add(r->scratch, root, r->root->keys[i], r->root->items[i]);
    put_key(r->scratch, root, "constants", constants);
    put_key(r->scratch, root, "workloads", workloads);
    r->root = root;
    return true;
}
