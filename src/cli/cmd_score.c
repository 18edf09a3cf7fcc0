#include "backend/backends.h"
#include "cli/command.h"
#include "cli/display.h"
#include "cli/overview_json.h"
#include "cli/score_output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LEVEL = 1000000000 };

/* The items of all the option's lists. */
static ks_texts read_list(const ks_args *args, const char *option)
{
    ks_texts items = {0};
    size_t count = 0;
    const char *const *lists = ks_args_all(args, option, &count);
    for (size_t i = 0; i < count; i++)
        for (char *rest = ks_arena_strdup(args->arena, lists[i]); rest;)
            ks_texts_add(args->arena, &items, strsep(&rest, ","));
    return items;
}

/* Rising, and each once. */
static bool read_numbers(const ks_args *args, const char *option, bool are_counts,
                         const double **numbers, size_t *count, ks_error *err)
{
    ks_texts items = read_list(args, option);
    double *list = ks_arena_alloc(args->arena, items.count, sizeof *list);
    *numbers = list;
    for (size_t i = 0; i < items.count; i++) {
        char *end = NULL;
        double number = strtod(items.items[i], &end);
        bool fits = are_counts ? number >= 1 && number == floor(number) : !signbit(number);
        if (end == items.items[i] || *end || !fits || !(number <= MAX_LEVEL))
            return ks_fail(err, KS_BAD_INPUT, "--%s takes %s, not '%s'", option,
                           are_counts ? "whole numbers from 1, such as 1,5,10"
                                      : "numbers from 0, such as 1,1.5,2",
                           items.items[i]);
        size_t at = 0;
        while (at < *count && list[at] < number)
            at++;
        if (at < *count && list[at] == number)
            continue;
        memmove(list + at + 1, list + at, ((*count)++ - at) * sizeof *list);
        list[at] = number;
    }
    return true;
}

static bool read_files(ks_attempt_reader *reader, ks_texts paths, ks_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < paths.count; i++) {
        ks_results *results = ks_results_open(paths.items[i], err);
        ok = results && ks_attempt_reader_add(reader, results, paths.items[i], err);
        ks_results_close(results);
    }
    return ok;
}

static bool check_attempts(const ks_attempt_rules *rules, const ks_attempts *attempts,
                           ks_error *err)
{
    if (attempts->count == 0) {
        ks_print_omissions(stderr, attempts);
        return ks_fail(err, KS_FAILED, "there is no attempt to score");
    }
    for (size_t i = 0; i < rules->key_count; i++) {
        if (attempts->has_key[i])
            continue;
        ks_error_set(err, KS_BAD_INPUT, "--by: no attempt has the metadata '%s'", rules->keys[i]);
        ks_error_suggest(err, rules->keys[i], attempts->known_keys, attempts->known_key_count);
        return false;
    }
    return true;
}

static void print_text(const ks_scores *scores)
{
    ks_print_scores(stdout, scores, true);
    ks_print_omissions(stdout, scores->attempts);
    const char *said = NULL;
    for (size_t i = 0; i < scores->model_count; i++) {
        const char *caution = ks_time_labels_of(scores->models[i].device->kind)->caution;
        if (caution && caution != said)
            puts(said = caution);
    }
    if (scores->attempts->is_incomplete)
        puts("A sweep is incomplete, so attempts may be missing. Running it again resumes it.");
}

static bool run_score(const ks_args *args, ks_error *err)
{
    ks_levels levels = {0};
    if (!read_numbers(args, "k", true, &levels.ks, &levels.k_count, err) ||
        !read_numbers(args, "p", false, &levels.ps, &levels.p_count, err))
        return false;
    ks_texts keys = read_list(args, "by");
    ks_attempt_rules rules = {.keys = keys.items, .key_count = keys.count};
    rules.conditions = ks_args_all(args, "where", &rules.condition_count);
    rules.against_compiled = strcmp(ks_args_text(args, "baseline", "eager"), "eager") != 0;

    ks_attempt_reader *reader = ks_attempt_reader_create(&rules);
    const ks_attempts *attempts =
        read_files(reader, args->operands, err) ? ks_attempt_reader_finish(reader) : NULL;
    bool ok = attempts && check_attempts(&rules, attempts, err);
    if (ok) {
        ks_scores scores = ks_scores_of(&rules, attempts, levels, args->arena);
        if (strcmp(ks_args_text(args, "format", "text"), "json") == 0)
            ks_json_print(ks_json_scores(&scores));
        else
            print_text(&scores);
    }
    ks_attempt_reader_destroy(reader);
    return ok;
}

const ks_command ks_score_command = {
    .name = "score",
    .operands = "FILE...",
    .summary = "give pass@k and fast_p of solutions or candidates",
    .options =
        (const ks_option[]){
            {"format", 0, "text|json", "text (the default) or JSON"},
            {"k", 'k', "LIST", "attempts to draw (default: 1, and 5,10,100 as far as they reach)"},
            {"p", 'p', "LIST", "speed-ups to exceed (default: 1,2)"},
            {"by", 0, "LIST", "group by these keys of the metadata, such as model; or by problem"},
            {"baseline", 0, "eager|torch.compile",
             "what to be faster than (default: eager, or a kernel's reference)"},
            {"where", 0, "EXPR", "an attempt fails unless this holds; may be repeated"},
            {0},
        },
    .notes =
        "pass@k is the chance that k of a problem's attempts hold a correct one, averaged over\n"
        "the problems. For fast_p@k it must also be more than p times as fast as the baseline.\n"
        "Each device model is scored apart:\n"
        "  ksweep score FILE --by model -k 1,5 --where 'robust == 1 and own_share > 0'",
    .run = run_score,
};
