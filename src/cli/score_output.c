#include "cli/score_output.h"

#include "backend/backends.h"
#include "cli/display.h"
#include "cli/overview_json.h"
#include "job_file/words.h"

#include <math.h>

enum { NAMED_PROBLEMS = 5 };

/* By the bits of ks_problem_flaw. */
static const struct {
    const char *name, *words;
} flaws[] = {
    {"random", "random output"},
    {"constant", "an output that does not depend on the inputs"},
    {"tiny", "an output so small that zeros would pass in KernelBench"},
    {"fixed_inputs", "inputs that never change"},
};

static const struct {
    const char *name, *words;
} omissions[KS_OMISSION_COUNT] = {
    [KS_OMIT_COMPILED] = {"only_compiled", "only compiled, and never run"},
    [KS_OMIT_PROBLEM_FAILS] = {"problem_fails", "the problem itself does not run"},
    [KS_OMIT_TORCH_COMPILE] = {"torch_compile", "written by torch.compile, so not an attempt"},
    [KS_OMIT_REPEATED] = {"repeated", "in more than one file, and counted once"},
};

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static const char *baseline_of(const ks_scores *scores)
{
    if (scores->rules->against_compiled)
        return "torch.compile";
    if (!scores->attempts->has_modules)
        return "the reference";
    return scores->attempts->has_kernels ? "eager PyTorch or the reference" : "eager PyTorch";
}

static const char *problem_of(const ks_scores *scores, const ks_score *score)
{
    return scores->attempts->problems[score->first->problem];
}

typedef struct {
    const ks_scores *scores;
    size_t label_count;
    ks_texts cells;
    ks_arena arena;
} table;

static void add_cell(table *t, const char *text)
{
    ks_texts_add(&t->arena, &t->cells, ks_harmless(&t->arena, text));
}

static void add_share(table *t, double share)
{
    add_cell(t, isnan(share) ? "-" : ks_arena_format(&t->arena, "%.1f%%", 100 * share));
}

static void add_headings(table *t, const char *const *keys)
{
    static const char *const names[] = {"attempts", "correct", "k", "problems", "pass@k"};
    const ks_levels *levels = &t->scores->levels;
    for (size_t i = 0; i < t->label_count; i++)
        add_cell(t, keys[i]);
    for (size_t i = 0; i < KS_COUNT(names); i++)
        add_cell(t, names[i]);
    for (size_t j = 0; j < levels->p_count; j++)
        add_cell(t, ks_arena_format(&t->arena, "fast_%g@k", levels->ps[j]));
}

/* A line for each k that it reaches. Without labels it is the whole, which has them all. */
static void add_lines(table *t, const ks_value *labels, const ks_score *score)
{
    const ks_levels *levels = &t->scores->levels;
    ks_arena *arena = &t->arena;
    for (size_t i = 0; i < levels->k_count; i++) {
        const ks_score_at_k *at = &score->at[i];
        if (labels && i > 0 && at->problems == 0)
            break;
        for (size_t n = 0; n < t->label_count; n++)
            add_cell(t, i > 0                           ? ""
                        : !labels                       ? (n == 0 ? "overall" : "")
                        : ks_param_is_absent(labels[n]) ? "(none)"
                                                        : ks_spelt(arena, labels[n]));
        add_cell(t, i > 0 ? "" : ks_arena_format(arena, "%zu", score->attempts));
        add_cell(t, i > 0 ? "" : ks_arena_format(arena, "%zu", score->marks[KS_MARK_CORRECT]));
        add_cell(t, ks_arena_format(arena, "%.0f", levels->ks[i]));
        add_cell(t, at->problems == score->problems
                        ? ks_arena_format(arena, "%zu", at->problems)
                        : ks_arena_format(arena, "%zu of %zu", at->problems, score->problems));
        add_share(t, at->pass);
        for (size_t j = 0; j < levels->p_count; j++)
            add_share(t, at->fast[j]);
    }
}

static void print_table(FILE *out, const ks_scores *scores, const ks_model_scores *model,
                        bool with_problems)
{
    const char *only_key = with_problems ? KS_PROBLEM_KEY : "";
    table t = {scores, .label_count = KS_MAX(scores->rules->key_count, (size_t)1)};
    add_headings(&t, model->groups.count > 0 ? scores->rules->keys : &only_key);
    size_t columns = t.cells.count;
    for (size_t i = 0; i < model->groups.count; i++)
        add_lines(&t, model->groups.items[i].first->labels, &model->groups.items[i]);
    for (size_t i = 0; with_problems && model->groups.count == 0 && i < model->problems.count;
         i++) {
        const ks_value name = ks_string(problem_of(scores, &model->problems.items[i]));
        add_lines(&t, &name, &model->problems.items[i]);
    }
    add_lines(&t, NULL, &model->overall);
    ks_grid_print(out, (ks_grid){t.cells.items, t.cells.count / columns, columns}, false, &t.arena);
    ks_arena_free(&t.arena);
}

static void print_flaws(FILE *out, const ks_scores *scores, ks_score_list problems)
{
    for (size_t bit = 0; bit < KS_COUNT(flaws); bit++) {
        ks_buf names = {0};
        size_t count = 0;
        for (const ks_score *one = problems.items; one < problems.items + problems.count; one++)
            if (one->flaws >> bit & 1 && count++ < NAMED_PROBLEMS)
                ks_buf_printf(&names, "%s%s", names.size ? ", " : "", problem_of(scores, one));
        if (count > NAMED_PROBLEMS)
            ks_buf_printf(&names, " and %zu more", count - NAMED_PROBLEMS);
        if (count > 0)
            ks_say(out, "  Flawed but counted, %zu problem%s with %s: %s", count, plural(count),
                   flaws[bit].words, names.data);
        ks_buf_free(&names);
    }
}

static void print_count(FILE *out, size_t count, const char *lead, const char *rest)
{
    if (count > 0)
        ks_say(out, "  %s, %zu attempt%s %s", lead, count, plural(count), rest);
}

static void print_notes(FILE *out, const ks_scores *scores, const ks_model_scores *model)
{
    const ks_score *overall = &model->overall;
    bool is_short = false;
    for (size_t i = 0; i < scores->levels.k_count; i++) {
        is_short |= overall->at[i].problems < overall->problems;
        for (size_t g = 0; g < model->groups.count; g++) {
            const ks_score *group = &model->groups.items[g];
            is_short |= group->at[i].problems > 0 && group->at[i].problems < group->problems;
        }
    }
    if (is_short)
        ks_say(out,
               "  A problem with fewer than k attempts is left out at that k: see `problems`.");
    print_count(out, overall->marks[KS_MARK_UNVERIFIED], "Counted as failed",
                "that ran but went unverified.");
    print_count(out, overall->marks[KS_MARK_REFUSED], "Counted as failed",
                "with the right answer that --where rules out.");
    if (overall->without_baseline > 0 &&
        overall->without_baseline == overall->marks[KS_MARK_CORRECT])
        ks_say(out, "  There is no fast_p, since %s was not timed.", baseline_of(scores));
    else
        print_count(out, overall->without_baseline, "Counted as correct but not fast",
                    "whose baseline has no time.");
    print_flaws(out, scores, model->problems);
}

void ks_print_scores(FILE *out, const ks_scores *scores, bool with_problems)
{
    for (size_t i = 0; i < scores->model_count; i++) {
        const ks_model_scores *model = &scores->models[i];
        const char *caveat = ks_time_labels_of(model->device->kind)->caveat;
        fputs(i > 0 ? "\n" : "", out);
        ks_say(out, "Scores on %s%s%s%s, against %s", model->device->name, caveat ? " (" : "",
               caveat ? caveat : "", caveat ? ")" : "", baseline_of(scores));
        print_table(out, scores, model, with_problems);
        print_notes(out, scores, model);
    }
}

void ks_print_omissions(FILE *out, const ks_attempts *attempts)
{
    for (size_t i = 0; i < KS_OMISSION_COUNT; i++)
        if (attempts->omitted_rows[i] > 0)
            ks_say(out, "Left out %zu row%s: %s", attempts->omitted_rows[i],
                   plural(attempts->omitted_rows[i]), omissions[i].words);
}

static json_t *json_text(const char *text)
{
    return ks_json_value(ks_string(text));
}

static json_t *json_number(double number)
{
    return ks_json_value(ks_float(number));
}

/* Adds the figures to an object that says whose they are. */
static json_t *json_score(json_t *object, const ks_levels *levels, const ks_score *score)
{
    json_t *list = json_array();
    for (size_t i = 0; i < levels->k_count; i++) {
        const ks_score_at_k *at = &score->at[i];
        json_t *fast = json_array();
        for (size_t j = 0; j < levels->p_count; j++)
            json_array_append_new(fast, json_pack("{so so}", "p", json_number(levels->ps[j]),
                                                  "share", json_number(at->fast[j])));
        json_array_append_new(list, json_pack("{sI sI so so}", "k", (json_int_t)levels->ks[i],
                                              "problems", (json_int_t)at->problems, "pass",
                                              json_number(at->pass), "fast", fast));
    }
    json_object_update_new(
        object,
        json_pack("{sI sI sI sI sI sI so}", "problems", (json_int_t)score->problems, "attempts",
                  (json_int_t)score->attempts, "correct", (json_int_t)score->marks[KS_MARK_CORRECT],
                  "unverified", (json_int_t)score->marks[KS_MARK_UNVERIFIED], "ruled_out",
                  (json_int_t)score->marks[KS_MARK_REFUSED], "without_baseline",
                  (json_int_t)score->without_baseline, "at", list));
    return object;
}

static json_t *json_problem(const ks_scores *scores, const ks_score *score)
{
    json_t *names = json_array();
    for (size_t bit = 0; bit < KS_COUNT(flaws); bit++)
        if (score->flaws >> bit & 1)
            json_array_append_new(names, json_string(flaws[bit].name));
    return json_score(json_pack("{so so so}", "problem", json_text(problem_of(scores, score)),
                                "flaws", names, "best_speedup", json_number(score->best_speedup)),
                      &scores->levels, score);
}

static json_t *json_group(const ks_scores *scores, const ks_score *score)
{
    json_t *by = json_object();
    for (size_t i = 0; i < scores->rules->key_count; i++)
        json_object_set_new(by, scores->rules->keys[i], ks_json_value(score->first->labels[i]));
    return json_score(json_pack("{so}", "by", by), &scores->levels, score);
}

static json_t *json_model(const ks_scores *scores, const ks_model_scores *model)
{
    json_t *problems = json_array();
    json_t *groups = json_array();
    for (size_t i = 0; i < model->problems.count; i++)
        json_array_append_new(problems, json_problem(scores, &model->problems.items[i]));
    for (size_t i = 0; i < model->groups.count; i++)
        json_array_append_new(groups, json_group(scores, &model->groups.items[i]));
    return json_pack("{so so so so so so}", "device_name", json_text(model->device->name),
                     "device_kind", json_text(model->device->kind), "times",
                     json_text(ks_time_labels_of(model->device->kind)->times), "overall",
                     json_score(json_object(), &scores->levels, &model->overall), "groups", groups,
                     "problems", problems);
}

json_t *ks_json_scores(const ks_scores *scores)
{
    json_t *where = json_array();
    json_t *left_out = json_object();
    json_t *devices = json_array();
    for (size_t i = 0; i < scores->rules->condition_count; i++)
        json_array_append_new(where, json_text(scores->rules->conditions[i]));
    for (size_t i = 0; i < KS_OMISSION_COUNT; i++)
        json_object_set_new(left_out, omissions[i].name,
                            json_integer((json_int_t)scores->attempts->omitted_rows[i]));
    for (size_t i = 0; i < scores->model_count; i++)
        json_array_append_new(devices, json_model(scores, &scores->models[i]));
    return json_pack("{ss so sb so so}", "baseline", baseline_of(scores), "where", where,
                     "complete", !scores->attempts->is_incomplete, "left_out", left_out, "devices",
                     devices);
}
