#include "score/attempts.h"

#include "base/json_writer.h"
#include "base/map.h"
#include "base/suggest.h"
#include "job_file/words.h"
#include "score/candidate_row.h"
#include "store/model_archs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_KNOWN_KEYS = 64 };

typedef struct {
    ks_key key;
    const ks_value *labels;
    const char *group;
} candidate;

/* The row that stands, so far, for one variant of a candidate on one model. */
typedef struct {
    ks_key candidate;
    ks_attempt attempt;
    bool met_device;
    double timestamp_s;
} variant;

struct ks_attempt_reader {
    const ks_attempt_rules *rules;
    ks_attempts all;
    bool *has_key;
    ks_texts problems, known_keys;
    ks_device_info *models;
    variant *variants;
    size_t model_capacity, variant_capacity;
    ks_map problem_places, problem_names, variant_places;
    ks_buf scratch;
    ks_arena arena;
};

/* What a file holds of one workload on one model. */
typedef struct {
    bool has_rows, fails;
} lane;

typedef struct {
    ks_attempt_reader *reader;
    ks_results *results;
    const ks_contents *contents;
    const char *path;
    bool has_modules;
    ks_scorer *scorer;
    const ks_expr **conditions;
    size_t *problems;       /* for each workload */
    size_t *device_models;  /* for each device, its place in `models` */
    size_t *models;         /* the file's own, as places in the reader's */
    int32_t *first_devices; /* of those */
    size_t model_count;
    lane *lanes; /* by workload, then by model */
    ks_map candidates;
    ks_arena arena;
} file;

ks_attempt_reader *ks_attempt_reader_create(const ks_attempt_rules *rules)
{
    ks_attempt_reader *self = ks_alloc(1, sizeof *self);
    self->rules = rules;
    self->has_key = ks_arena_alloc(&self->arena, rules->key_count, sizeof(bool));
    return self;
}

void ks_attempt_reader_destroy(ks_attempt_reader *self)
{
    free(self->variants);
    ks_map_free(&self->problem_places);
    ks_map_free(&self->problem_names);
    ks_map_free(&self->variant_places);
    ks_buf_free(&self->scratch);
    ks_arena_free(&self->arena);
    free(self);
}

/* A sum, so that the order in which a job lists its names does not matter. */
static void add_to_key(ks_attempt_reader *self, ks_key *key, const char *name, ks_value value)
{
    ks_buf_truncate(&self->scratch, 0);
    ks_put_text(&self->scratch, name);
    ks_put_value(&self->scratch, value);
    ks_key part = ks_key_of(self->scratch.data, self->scratch.size);
    key->high += part.high;
    key->low += part.low;
}

static const char *name_problem(const file *f, const ks_workload *workload)
{
    ks_attempt_reader *self = f->reader;
    const char *job = f->contents->manifest.name;
    const char *usual = f->has_modules ? workload->name
                        : strcmp(workload->name, "default") == 0
                            ? job
                            : ks_arena_format(&self->arena, "%s/%s", job, workload->name);
    const char *name = ks_arena_strdup(&self->arena, usual);
    while (ks_map_put(&self->problem_names, ks_key_of(name, strlen(name)), 0) != KS_ABSENT)
        name = ks_arena_format(&self->arena, "%s in %s", name, f->path);
    return name;
}

/* A PyTorch problem has its digest among its constants, so it is the same in any job. Its seed only
 * chooses the inputs. */
static size_t place_of_problem(const file *f, const ks_workload *workload)
{
    ks_attempt_reader *self = f->reader;
    const ks_manifest *manifest = &f->contents->manifest;
    ks_key key = {0};
    add_to_key(self, &key, " job", ks_string(f->has_modules ? "" : manifest->name));
    add_to_key(self, &key, " workload", ks_string(workload->name));
    for (size_t i = 0; i < manifest->constant_count; i++) {
        const ks_constant *constant = &manifest->constants[i];
        if (f->has_modules ? strcmp(constant->name, "seed") != 0 : constant->binding)
            add_to_key(self, &key, constant->name, workload->constants[i]);
    }
    if (ks_map_get(&self->problem_places, key) == KS_ABSENT) {
        ks_map_put(&self->problem_places, key, self->problems.count);
        ks_texts_add(&self->arena, &self->problems, name_problem(f, workload));
    }
    return ks_map_get(&self->problem_places, key);
}

static size_t place_of_model(ks_attempt_reader *self, const ks_device_info *device)
{
    for (size_t i = 0; i < self->all.model_count; i++)
        if (!strcmp(self->models[i].kind, device->kind) &&
            !strcmp(self->models[i].name, device->name))
            return i;
    self->models = ks_arena_grow(&self->arena, self->models, &self->model_capacity,
                                 self->all.model_count + 1, sizeof *self->models);
    self->models[self->all.model_count] = *device;
    return self->all.model_count++;
}

static void number_tables(file *f)
{
    const ks_contents *contents = f->contents;
    size_t workload_count = contents->manifest.workload_count;
    f->problems = ks_arena_alloc(&f->arena, workload_count, sizeof *f->problems);
    for (size_t w = 0; w < workload_count; w++)
        f->problems[w] = place_of_problem(f, &contents->manifest.workloads[w]);
    f->models = ks_arena_alloc(&f->arena, contents->device_count, sizeof *f->models);
    f->first_devices = ks_arena_alloc(&f->arena, contents->device_count, sizeof(int32_t));
    f->device_models = ks_arena_alloc(&f->arena, contents->device_count, sizeof *f->device_models);
    for (size_t d = 0; d < contents->device_count; d++) {
        size_t first = (size_t)ks_results_model(f->results, (int32_t)d);
        if (first == d)
            f->models[f->model_count++] = place_of_model(f->reader, &contents->devices[d]);
        f->device_models[d] = first == d ? f->model_count - 1 : f->device_models[first];
        f->first_devices[f->device_models[d]] = (int32_t)first;
    }
    f->lanes = ks_arena_alloc(&f->arena, workload_count * f->model_count, sizeof *f->lanes);
}

static bool survey_lanes(file *f, ks_error *err)
{
    if (!ks_find_archs(f->results, err))
        return false;
    bool has_candidates = f->contents->row_count == 0;
    for (size_t i = 0; i < f->contents->row_count; i++) {
        ks_row row;
        if (!ks_results_columns(f->results, i, KS_COLUMN(problem_flaws) | KS_COLUMN(candidate_key),
                                0, &row, err))
            return false;
        has_candidates |= row.candidate_key >= 0;
        if (row.device < 0)
            continue;
        lane *own = &f->lanes[(size_t)row.workload * f->model_count + f->device_models[row.device]];
        own->has_rows = true;
        own->fails |= ks_row_problem_fails(&row);
    }
    return has_candidates || ks_fail(err, KS_BAD_INPUT,
                                     "it has no candidates or solutions to score, only one "
                                     "kernel's variants; `ksweep best` ranks those");
}

static void note_keys(ks_attempt_reader *self, json_t *meta)
{
    ks_texts *known = &self->known_keys;
    for (void *at = json_object_iter(meta); at && known->count < MAX_KNOWN_KEYS;
         at = json_object_iter_next(meta, at))
        if (ks_name_index(json_object_iter_key(at), known->items, known->count) == known->count)
            ks_texts_add(&self->arena, known,
                         ks_arena_strdup(&self->arena, json_object_iter_key(at)));
}

static void set_labels(ks_attempt_reader *self, candidate *who, json_t *meta, size_t problem)
{
    const ks_attempt_rules *rules = self->rules;
    ks_value *labels = ks_arena_alloc(&self->arena, rules->key_count, sizeof *labels);
    ks_buf group = {0};
    for (size_t i = 0; i < rules->key_count; i++) {
        labels[i] = strcmp(rules->keys[i], KS_PROBLEM_KEY) == 0
                        ? ks_string(self->problems.items[problem])
                        : ks_meta_value(meta, rules->keys[i], &self->arena);
        self->has_key[i] |= !ks_param_is_absent(labels[i]);
        ks_emit_value(&group, NULL, labels[i]);
    }
    who->labels = labels;
    who->group = ks_buf_keep(&group, &self->arena);
    note_keys(self, meta);
}

/* Two models' files may have the same ids, and even the same text under one. So between files the
 * metadata counts too. Within a file it does not, since a resume may change it. */
static const candidate *candidate_of(file *f, size_t index, const ks_row *row, ks_error *err)
{
    ks_attempt_reader *self = f->reader;
    size_t problem = f->problems[row->workload];
    ks_key key = {0};
    add_to_key(self, &key, "problem", ks_int((int64_t)problem));
    add_to_key(self, &key, "id", ks_row_candidate_id(&f->contents->manifest, row));
    add_to_key(self, &key, "text", ks_int(row->candidate_key));
    candidate *who = ks_map_get_pointer(&f->candidates, key);
    json_t *meta = NULL;
    if (who || !ks_row_meta(f->results, index, &meta, err))
        return who;
    who = ks_arena_alloc(&f->arena, 1, sizeof *who);
    ks_map_put_pointer(&f->candidates, key, who);
    char *text = json_dumps(meta, JSON_COMPACT | JSON_SORT_KEYS);
    who->key = key;
    add_to_key(self, &who->key, "meta", ks_string(text ? text : ""));
    set_labels(self, who, meta, problem);
    free(text);
    json_decref(meta);
    return who;
}

static bool judge(const file *f, ks_row *row, ks_attempt *attempt, ks_error *err)
{
    const ks_attempt_rules *rules = f->reader->rules;
    attempt->flaws = KS_MAX(row->problem_flaws, 0);
    attempt->speedup = NAN;
    attempt->mark = row->status != KS_STATUS_OK ? KS_MARK_FAILED
                    : row->verified             ? KS_MARK_CORRECT
                                                : KS_MARK_UNVERIFIED;
    row->speedup = row->reference_ms / row->time_ms; /* which older files lack */
    const char *device = row->device < 0 ? "" : f->contents->devices[row->device].name;
    for (size_t i = 0; attempt->mark == KS_MARK_CORRECT && i < rules->condition_count; i++) {
        ks_value value;
        if (!ks_scorer_eval(f->scorer, f->conditions[i], row, device, &value, err))
            return false;
        attempt->mark = ks_scorer_accepts(value) ? KS_MARK_CORRECT : KS_MARK_REFUSED;
    }
    if (attempt->mark == KS_MARK_CORRECT)
        attempt->speedup =
            rules->against_compiled ? row->torch_compile_ms / row->time_ms : row->speedup;
    return true;
}

/* Of two rows for one variant the later stands, as in a merge: taking the better one would reward
 * measuring again. Returns whether the variant is new. */
static bool enter(const file *f, const ks_row *row, const variant *fresh)
{
    ks_attempt_reader *self = f->reader;
    ks_key key = fresh->candidate;
    for (size_t i = 0; i < row->param_count; i++)
        if (!ks_param_is_absent(row->params[i]))
            add_to_key(self, &key, f->contents->manifest.params[i].name, row->params[i]);
    uint64_t place = ks_map_get(&self->variant_places, key);
    if (place != KS_ABSENT) {
        variant *old = &self->variants[place];
        if (fresh->met_device != old->met_device ? fresh->met_device
                                                 : fresh->timestamp_s > old->timestamp_s)
            *old = *fresh;
        return false;
    }
    place = self->variant_places.count;
    ks_map_put(&self->variant_places, key, place);
    self->variants = ks_grow(self->variants, &self->variant_capacity, place + 1, sizeof *fresh);
    self->variants[place] = *fresh;
    return true;
}

/* A row that met no device, such as a compile error, counts for each model that its workload ran
 * on; if there is none, for each of the file's. It must be of that model's architecture. */
static void spread_over_models(const file *f, const ks_row *row, const candidate *who,
                               ks_attempt attempt)
{
    const lane *lanes = &f->lanes[(size_t)row->workload * f->model_count];
    bool has_run = false;
    for (size_t m = 0; m < f->model_count; m++)
        has_run |= lanes[m].has_rows;
    bool counts = false;
    bool is_new = false;
    for (size_t m = 0; m < f->model_count; m++) {
        bool is_own =
            row->device < 0 ? lanes[m].has_rows || !has_run : f->device_models[row->device] == m;
        if (!is_own || lanes[m].fails || !ks_counts_for_model(f->results, row, f->first_devices[m]))
            continue;
        attempt.model = f->models[m];
        variant fresh = {who->key, attempt, row->device >= 0, row->timestamp_s};
        add_to_key(f->reader, &fresh.candidate, " model", ks_int((int64_t)attempt.model));
        is_new |= enter(f, row, &fresh);
        counts = true;
    }
    if (!is_new)
        f->reader->all.omitted_rows[counts ? KS_OMIT_REPEATED : KS_OMIT_PROBLEM_FAILS]++;
}

static bool add_row(file *f, size_t index, ks_error *err)
{
    size_t *omitted = f->reader->all.omitted_rows;
    ks_row row;
    if (!ks_results_row(f->results, index, 0, &row, err))
        return false;
    /* Where nothing was run, the compile errors alone would make a score of 0. */
    bool was_run = row.status != KS_STATUS_COMPILED && f->model_count > 0 &&
                   ks_counts_for_some_model(f->results, &row);
    if (!was_run || ks_row_is_by_torch_compile(&f->contents->manifest, &row)) {
        omitted[was_run ? KS_OMIT_TORCH_COMPILE : KS_OMIT_COMPILED]++;
        return true;
    }
    const candidate *who = candidate_of(f, index, &row, err);
    if (!who)
        return false;
    ks_attempt attempt = {
        .problem = f->problems[row.workload], .labels = who->labels, .group = who->group};
    if (!judge(f, &row, &attempt, err)) {
        ks_error_prefix(err, "row %zu: --where", index);
        return false;
    }
    spread_over_models(f, &row, who, attempt);
    return true;
}

static bool parse_conditions(file *f, ks_error *err)
{
    const ks_attempt_rules *rules = f->reader->rules;
    f->conditions = ks_arena_alloc(&f->arena, rules->condition_count, sizeof *f->conditions);
    for (size_t i = 0; i < rules->condition_count; i++) {
        f->conditions[i] = ks_scorer_parse(f->scorer, rules->conditions[i], err);
        if (!f->conditions[i]) {
            ks_error_prefix(err, "--where");
            return false;
        }
    }
    return true;
}

bool ks_attempt_reader_add(ks_attempt_reader *self, ks_results *results, const char *path,
                           ks_error *err)
{
    const ks_contents *contents = ks_results_contents(results);
    file f = {self,
              results,
              contents,
              path,
              ks_has_modules(&contents->manifest),
              .scorer = ks_scorer_create(&contents->manifest, err)};
    self->all.has_modules |= f.has_modules;
    self->all.has_kernels |= !f.has_modules;
    self->all.is_incomplete |= !contents->complete;
    number_tables(&f);
    bool ok = f.scorer && parse_conditions(&f, err) && survey_lanes(&f, err);
    for (size_t i = 0; ok && i < contents->row_count; i++)
        ok = add_row(&f, i, err);
    if (!ok)
        ks_error_prefix(err, "%s", path);
    ks_scorer_destroy(f.scorer);
    ks_map_free(&f.candidates);
    ks_arena_free(&f.arena);
    return ok;
}

const ks_attempts *ks_attempt_reader_finish(ks_attempt_reader *self)
{
    ks_attempts *all = &self->all;
    ks_attempt *items = ks_arena_alloc(&self->arena, self->variant_places.count, sizeof *items);
    ks_map attempts = {0};
    for (size_t i = 0; i < self->variant_places.count; i++) {
        const variant *one = &self->variants[i];
        ks_attempt *attempt = ks_map_get_pointer(&attempts, one->candidate);
        if (!attempt) {
            attempt = &items[all->count++];
            *attempt = one->attempt;
            ks_map_put_pointer(&attempts, one->candidate, attempt);
        }
        attempt->mark = KS_MAX(attempt->mark, one->attempt.mark);
        attempt->speedup = fmax(attempt->speedup, one->attempt.speedup);
        attempt->flaws |= one->attempt.flaws;
    }
    ks_map_free(&attempts);
    all->items = items;
    all->models = self->models;
    all->problems = self->problems.items;
    all->problem_count = self->problems.count;
    all->known_keys = self->known_keys.items;
    all->known_key_count = self->known_keys.count;
    all->has_key = self->has_key;
    return all;
}
