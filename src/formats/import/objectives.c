#include "formats/import/objectives.h"

#include "base/suggest.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *pattern;
    bool maximize, is_guess;
} direction;

/* The first that matches, in any case. Those that are no guess cover every objective to which
 * Kernel Tuner gives a direction by itself. */
static const direction directions[] = {
    {"fitness", true, false},    {"cost", false, false},     {"loss", false, false},
    {"*time", false, false},     {"time_ms", false, false},  {"*duration", false, false},
    {"*energy", false, false},   {"energy_j", false, false}, {"energy*consumption", false, false},
    {"*J/s", false, true},       {"*/[sWJ]", true, false},   {"*/*flop*", false, true},
    {"*flops", true, false},     {"*flop*", true, true},     {"*throughput*", true, true},
    {"*bandwidth*", true, true}, {"*speedup*", true, true},  {"*efficiency*", true, true},
    {"*accuracy*", true, true},  {"*score*", true, true},    {"*", false, true},
};

static direction direction_of(const ks_tuner_header *header, const char *name, size_t index)
{
    const json_t *stated =
        ks_tuner_item(header->directions, json_is_array(header->directions) ? index : 0);
    if (json_is_boolean(stated))
        return (direction){name, json_is_true(stated), false};
    const direction *rule = directions;
    while (rule + 1 < directions + KS_COUNT(directions) &&
           fnmatch(rule->pattern, name, FNM_CASEFOLD) != 0)
        rule++;
    return *rule;
}

/* The expression that stands for a record's name, or NULL if it has no such numbers. */
static const char *expression_of(const ks_survey *survey, const char *name, ks_arena *arena)
{
    if (ks_survey_has(&survey->metrics, name))
        return ks_survey_metric_name(survey, name, arena);
    if (!strcasecmp(name, "time") || !strcmp(name, "time_ms") || !strcmp(name, "TotalDuration"))
        return "time_ms";
    return ks_survey_has(&survey->params, name) ? name : NULL;
}

static bool is_recorded(const ks_survey *survey, const char *expression, ks_arena *arena)
{
    for (size_t i = 0; i < survey->objectives.count; i++) {
        const char *its = expression_of(survey, survey->objectives.items[i], arena);
        if (its && strcmp(its, expression) == 0)
            return true;
    }
    return false;
}

bool ks_choose_objectives(const ks_tuner_header *header, const ks_survey *survey,
                          ks_objective chosen, ks_manifest *manifest, ks_texts *warnings,
                          ks_arena *arena, ks_error *err)
{
    ks_objective *all = ks_arena_alloc(arena, survey->objectives.count + 1, sizeof *all);
    size_t count = 0;
    const char *first = chosen.text ? expression_of(survey, chosen.text, arena) : NULL;
    if (chosen.text && !first) {
        ks_error_set(err, KS_BAD_INPUT, "%s has no measurement '%s'", manifest->job_path,
                     chosen.text);
        ks_error_suggest(err, chosen.text, survey->metrics.items, survey->metrics.count);
        return false;
    }
    if (first)
        all[count++] = (ks_objective){first, chosen.maximize, ""};
    bool follows_record = !first || is_recorded(survey, first, arena);
    for (size_t i = 0; follows_record && i < survey->objectives.count; i++) {
        const char *name = survey->objectives.items[i];
        const char *text = expression_of(survey, name, arena);
        if (!text) {
            ks_texts_add(arena, warnings,
                         ks_arena_format(arena,
                                         "no entry has a value for the objective '%s', so it "
                                         "does not count; choose one with --minimize or --maximize",
                                         name));
            continue;
        }
        if (first && strcmp(text, first) == 0)
            continue;
        direction way = direction_of(header, name, i);
        all[count++] = (ks_objective){text, way.maximize, ""};
        if (way.is_guess)
            ks_texts_add(arena, warnings,
                         ks_arena_format(arena,
                                         "the record does not say which way '%s' is better, so it "
                                         "is %s; if that is wrong, give --%s",
                                         name, way.maximize ? "maximised" : "minimised",
                                         way.maximize ? "minimize" : "maximize"));
    }
    if (count == 0)
        all[count++] = (ks_objective){"time_ms", false, ""};
    manifest->objectives = all;
    manifest->objective_count = count;
    return true;
}
