#include "runner/modules/survey.h"

#include "runner/answer_facts.h"
#include "runner/tolerance.h"

#include <string.h>

static const double NOISY_SHARE = 0.25, NOISE_MARGIN = 32;

/* Whether another example's answers would pass for the problem's own. */
static bool would_pass(const ks_survey *self, const ks_example *other, bool *passes)
{
    *passes = false;
    if (!other || strcmp(other->shapes, self->own->shapes) != 0)
        return other != NULL;
    const ks_verifier *verifier =
        ks_example_verifier(self->judging, self->own, self->own, self->facts->least, 0);
    return ks_verifier_would_pass(verifier, other->answers, passes) ||
           ks_judging_fail_device(self->judging);
}

static bool agrees_with(const ks_survey *self, ks_example_kind kind, bool *agrees)
{
    if (self->facts->is_stateful)
        ks_problem_end_process(self->problems);
    return would_pass(self, ks_problem_fresh_example(self->problems, kind), agrees);
}

bool ks_survey_again(const ks_survey *self, bool *agrees)
{
    *agrees = self->facts->flaws & (KS_FLAW_RANDOM | KS_FLAW_FAILS) || self->facts->is_stateful;
    return *agrees || agrees_with(self, (ks_example_kind){0}, agrees);
}

/* Tiny is what zeros would pass for, under the job's `atol` or KernelBench's. */
static bool is_tiny(const ks_survey *self, bool *tiny)
{
    ks_judging *judging = self->judging;
    const ks_example *own = self->own;
    size_t bytes = own->memory.bytes - own->input_bytes;
    ks_address zeros = 0;
    if (!KS_JUDGING_DEVICE(judging, allocate, bytes, &zeros))
        return false;
    *tiny = KS_JUDGING_DEVICE(judging, set, zeros, 0, bytes);
    for (size_t i = 0; *tiny && i < own->answer_count; i++) {
        const ks_block *block = own->answers[i];
        ks_element type = ks_element_of(block->answer.scalar);
        ks_comparison comparison = {
            zeros,
            block->address,
            .count = block->answer.count,
            .found_type = type,
            .expected_type = type,
            .atol = fmax(ks_kernelbench_tolerance(own), judging->timing->modules.atol)};
        ks_difference difference = {0};
        ks_inspection one = {
            .comparisons = &comparison, .comparison_count = 1, .differences = &difference};
        *tiny = KS_JUDGING_DEVICE(judging, inspect, &one) && difference.wrong == 0;
    }
    return !judging->trouble.kind && KS_JUDGING_DEVICE(judging, release, zeros);
}

/* cuDNN rounds to TF32 unless told not to, so an exact solution may be far from the answer. */
static bool find_least_rtol(const ks_survey *self)
{
    const ks_module_judging *given = &self->judging->timing->modules;
    bool is_exact = self->judging->device->backend->labels.is_emulated || given->is_kernelbench ||
                    !isnan(given->rtol);
    if (!is_exact && !agrees_with(self, (ks_example_kind){.way = KS_WITHOUT_TF32}, &is_exact))
        return false;
    self->facts->least.rtol = is_exact ? 0 : ks_default_rtol(KS_TYPE_HALF);
    return true;
}

static bool may_be_noise(const ks_example *own)
{
    for (size_t i = 0; i < own->answer_count; i++)
        if (own->answers[i]->answer.scale > 0 &&
            own->answers[i]->answer.scale < ks_kernelbench_tolerance(own))
            return true;
    return false;
}

/* An answer that is 0 in exact arithmetic is only rounding, which no solution can match. */
static bool find_least_atol(const ks_survey *self)
{
    ks_judging *judging = self->judging;
    const ks_example *own = self->own;
    const ks_example *exact =
        ks_problem_fresh_example(self->problems, (ks_example_kind){.way = KS_IN_DOUBLE});
    ks_verdict verdict;
    if (!exact && judging->trouble.kind != KS_TROUBLE_DEVICE)
        judging->trouble = (ks_trouble){0};
    if (!exact || strcmp(exact->shapes, own->shapes) != 0)
        return !judging->trouble.kind;
    if (!ks_verifier_judge(
            ks_example_verifier(judging, own, own, self->facts->least, exact->answers[0]->address),
            false, &verdict))
        return ks_judging_fail_device(judging);
    if (verdict.wrong_share > NOISY_SHARE)
        self->facts->least.atol =
            fmin(NOISE_MARGIN * verdict.max_abs_error, ks_kernelbench_tolerance(own));
    return true;
}

/* A model that gives another answer to the same call has state, if a new one gives the first. */
static bool find_steadiness(const ks_survey *self, bool *is_steady)
{
    bool repeats = false;
    if (!agrees_with(self, (ks_example_kind){.way = KS_OTHER_DICE}, is_steady))
        return false;
    if (*is_steady)
        return true;
    if (!agrees_with(self, (ks_example_kind){0}, &repeats))
        return false;
    self->facts->is_stateful = !repeats;
    bool ok = repeats || agrees_with(self, (ks_example_kind){0}, is_steady);
    self->facts->is_stateful = *is_steady;
    return ok;
}

bool ks_survey_flaws(const ks_survey *self)
{
    ks_problem_facts *facts = self->facts;
    bool is_steady = false;
    bool is_constant = false;
    bool tiny = false;
    if (facts->is_surveyed)
        return true;
    if (!is_tiny(self, &tiny) || (may_be_noise(self->own) && !find_least_atol(self)))
        return false;
    const ks_example *next =
        ks_problem_example(self->problems, (ks_example_kind){.draw = KS_FIRST_TIMED_DRAW});
    bool is_fixed = next && next->input_checksum == self->own->input_checksum;
    if (!next ||
        !would_pass(self, ks_problem_example(self->problems, KS_NARROW_EXAMPLE), &is_constant) ||
        !find_steadiness(self, &is_steady) || (is_steady && !find_least_rtol(self)))
        return false;
    facts->flaws = (is_steady ? 0 : KS_FLAW_RANDOM) | (tiny ? KS_FLAW_TINY : 0) |
                   (is_fixed      ? KS_FLAW_FIXED_INPUTS
                    : is_constant ? KS_FLAW_CONSTANT
                                  : 0);
    return facts->is_surveyed = true;
}

char *ks_flaws_text(int32_t flaws, ks_arena *arena)
{
    static const char *const texts[] = {
        "the problem is random, so only a solution that draws the same numbers can pass",
        "the problem's output is constant: other inputs give the same, within the tolerance",
        "the problem's output is tiny: zeros would pass for it in KernelBench",
        "the problem's inputs never change, so a solution that remembers its answer would pass",
    };
    ks_buf text = {0};
    for (size_t i = 0; i < KS_COUNT(texts); i++)
        if (flaws >> i & 1)
            ks_buf_printf(&text, "%s%s", text.size ? "\n" : "", texts[i]);
    return ks_buf_keep(&text, arena);
}

typedef struct {
    const ks_survey *survey;
    ks_process *process;
    const ks_example *example;
    bool is_compiled;
} baseline;

static bool call_baseline(const baseline *b, double timeout_s, bool is_timed, double *time_ms)
{
    const ks_survey *self = b->survey;
    ks_model_call call = {"the problem", timeout_s, is_timed, .is_compiled = b->is_compiled};
    ks_sighting sighting = {0};
    bool ok =
        ks_exchange_call(self->judging, self->exchange, b->process, b->example, call, &sighting);
    *time_ms = sighting.time_ms;
    return ok;
}

static bool sample_baseline(void *b, size_t count, double timeout_s, double *times_ms)
{
    (void)count;
    return call_baseline(b, timeout_s, true, times_ms);
}

/* As many untimed calls come first as a solution has. */
static bool time_baseline(const ks_survey *self, bool is_compiled, double *time_ms)
{
    const ks_timing *timing = self->judging->timing;
    const ks_example *example = ks_problem_example(self->problems, (ks_example_kind){0});
    baseline b = {self, example ? ks_problem_process(self->problems) : NULL, example, is_compiled};
    ks_row row = ks_row_empty();
    double first_ms = 0;
    ks_processes_settle(self->judging->processes);
    bool ok = b.process && call_baseline(&b, timing->compile_timeout_s, false, &first_ms) &&
              call_baseline(&b, timing->compile_timeout_s, false, &first_ms) &&
              ks_sampler_time(self->sampler, (ks_sampled){sample_baseline, &b, true},
                              &(ks_method){0}, first_ms, &row);
    *time_ms = ok ? row.time_ms : NAN;
    if (!ok)
        ks_problem_end_process(self->problems);
    return ok;
}

bool ks_survey_times(const ks_survey *self)
{
    ks_judging *judging = self->judging;
    ks_problem_facts *facts = self->facts;
    facts->compiled_ms = NAN;
    if (!time_baseline(self, false, &facts->eager_ms))
        return false;
    if (!judging->timing->modules.times_compiled || time_baseline(self, true, &facts->compiled_ms))
        return true;
    if (judging->trouble.kind != KS_TROUBLE_MODULE)
        return false;
    ks_buf_printf(judging->notes,
                  "torch.compile fails on a problem, so it has no such time: %.*s\n",
                  (int)strcspn(judging->trouble.reason, "\n"), judging->trouble.reason);
    judging->trouble = (ks_trouble){0};
    return true;
}
