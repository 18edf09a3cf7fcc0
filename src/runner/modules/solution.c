#include "runner/modules/solution.h"

#include "runner/modules/kernels.h"
#include "runner/other_inputs.h"

#include <string.h>

#define WHO "the solution"

bool ks_solution_start(ks_solution *self, const ks_module_binary *module)
{
    const ks_bytes parts[] = {module->settings, module->problem, module->solution, module->built};
    self->process = ks_process_take(self->survey->judging->processes, self->method->timer);
    if (self->process)
        ks_process_send(self->process, KS_MODULE_LOAD, &(ks_buf){0}, parts, KS_COUNT(parts));
    return self->process != NULL;
}

const char *ks_solution_end(ks_solution *self)
{
    const ks_judging *judging = self->survey->judging;
    const char *printed = self->process ? ks_process_printed(self->process, judging->arena) : "";
    ks_process_end(judging->processes, self->process);
    return printed;
}

static double first_timeout_s(const ks_solution *self)
{
    return self->survey->judging->timing->timeout_s * KS_FIRST_CALL_PATIENCE;
}

/* Calls it, and judges that. False only for a trouble. */
static bool try_example(ks_solution *self, const ks_example *example, ks_model_call call,
                        ks_verdict *verdict)
{
    const ks_survey *survey = self->survey;
    ks_judging *judging = survey->judging;
    const ks_exchange *exchange = survey->exchange;
    const ks_sighting *seen = &self->sighting;
    uint64_t checksum = example->input_checksum;
    *verdict = (ks_verdict){.wrong_share = 1, .max_abs_error = NAN, .relative_error = NAN};
    call.who = WHO;
    call.wants_outputs = true;
    if (!ks_exchange_call(judging, survey->exchange, self->process, example, call,
                          &self->sighting) ||
        (!example->changes_inputs &&
         !ks_checksum(judging, (ks_region){exchange->inputs, example->input_bytes}, &checksum)))
        return false;
    self->kernel_ms += seen->time_ms;
    if (checksum != example->input_checksum)
        verdict->flaw = "the solution changed its inputs, or wrote beside them";
    else if (strcmp(seen->shapes, example->shapes) != 0)
        verdict->flaw =
            ks_arena_format(judging->arena, "expected %s, found %s", example->shapes, seen->shapes);
    else if (call.is_timed && seen->is_late)
        verdict->flaw = "the solution gave the GPU work outside its call, and so outside its "
                        "time; it must not leave a thread to do that";
    return verdict->flaw ||
           ks_verifier_judge(ks_example_verifier(judging, example, survey->own,
                                                 survey->facts->least, exchange->outputs),
                             false, verdict) ||
           ks_judging_fail_device(judging);
}

static bool passes(ks_solution *self, ks_example_kind kind, ks_model_call call)
{
    ks_judging *judging = self->survey->judging;
    ks_row *row = self->row;
    /* A model with state is called in step with the solution. */
    const ks_example *example =
        (self->survey->facts->is_stateful ? ks_problem_fresh_example
                                          : ks_problem_example)(self->survey->problems, kind);
    ks_verdict verdict;
    self->is_problems_fault = !example;
    if (!example || !try_example(self, example, call, &verdict))
        return false;
    row->verified = 1;
    row->coverage = 1;
    row->max_abs_error = fmax(row->max_abs_error, verdict.max_abs_error);
    row->relative_error = fmax(row->relative_error, verdict.relative_error);
    return !verdict.flaw ||
           ks_judging_fail(judging, KS_STATUS_WRONG_RESULT,
                           ks_arena_format(judging->arena, "%s%s",
                                           kind.draw ? "on other random inputs: " : "",
                                           verdict.flaw));
}

static bool passes_afresh(ks_solution *self, ks_model_call call)
{
    if (self->survey->facts->is_stateful)
        ks_problem_end_process(self->survey->problems);
    return passes(self, (ks_example_kind){0}, call);
}

/* A solution may have folded or reordered the weights that the same seed gave it, so it keeps them
 * if they serve. Else it gets those of the problem's that have the same names. */
static bool passes_first_call(ks_solution *self)
{
    ks_judging *judging = self->survey->judging;
    const ks_model_call call = {.timeout_s = first_timeout_s(self)};
    ks_reply reply;
    if (passes_afresh(self, call))
        return true;
    ks_trouble first = judging->trouble;
    if (first.status != KS_STATUS_WRONG_RESULT || !self->row->verified)
        return false;
    ks_process_send(self->process, KS_MODULE_ADOPT, &(ks_buf){0}, NULL, 0);
    bool has_adopted =
        ks_process_await(judging->processes, self->process, WHO, call.timeout_s, &reply) &&
        ks_reply_flag(&reply, "changed");
    judging->trouble = has_adopted ? (ks_trouble){0} : first;
    if (has_adopted)
        self->row->max_abs_error = self->row->relative_error = NAN;
    return has_adopted && passes_afresh(self, call);
}

static bool take_sample(void *solution, size_t count, double timeout_s, double *times_ms)
{
    (void)count;
    ks_solution *self = solution;
    ks_example_kind kind = {.draw = KS_FIRST_TIMED_DRAW + self->timed_calls++};
    bool is_right = passes(self, kind, (ks_model_call){.timeout_s = timeout_s, .is_timed = true});
    *times_ms = self->sighting.time_ms;
    return is_right;
}

static bool time_problem(ks_solution *self)
{
    ks_problem_facts *facts = self->survey->facts;
    ks_timer timer = ks_process_timer(self->process);
    if (facts->timer != timer && (self->is_problems_fault = !ks_survey_times(self->survey)))
        return false;
    facts->timer = timer;
    return true;
}

static bool take_times(ks_solution *self)
{
    const ks_survey *survey = self->survey;
    const ks_problem_facts *facts = survey->facts;
    if (!time_problem(self))
        return false;
    self->row->timer = facts->timer;
    self->row->reference_ms = facts->eager_ms;
    self->row->torch_compile_ms = facts->compiled_ms;
    ks_processes_settle(survey->judging->processes);
    return ks_sampler_time(survey->sampler, (ks_sampled){take_sample, self, true}, self->method,
                           self->sighting.time_ms, self->row);
}

/* A mask of infinities is no overflow. */
static bool is_as_finite(const ks_example *example, const ks_example *own)
{
    for (size_t i = 0; i < KS_MIN(example->answer_count, own->answer_count); i++)
        if (example->answers[i]->answer.not_finite > own->answers[i]->answer.not_finite)
            return false;
    return true;
}

/* Nothing that happens here changes its status, but a fault of the device. */
static int32_t find_robustness(ks_solution *self)
{
    const ks_survey *survey = self->survey;
    ks_trouble *trouble = &survey->judging->trouble;
    int32_t robust = -1;
    for (size_t i = 0; robust != 0 && !trouble->kind && i < KS_ROBUSTNESS_CHANGES; i++) {
        ks_change change = ks_robustness_changes[i];
        if (survey->facts->failed_changes >> change & 1)
            continue;
        const ks_example *example =
            ks_problem_example(survey->problems, (ks_example_kind){.change = change});
        ks_verdict verdict;
        if (example && example->is_varied && is_as_finite(example, survey->own)) {
            robust = try_example(self, example, (ks_model_call){.timeout_s = first_timeout_s(self)},
                                 &verdict) &&
                     ks_is_robust(&verdict, change);
        } else if (example || trouble->kind == KS_TROUBLE_MODULE) {
            survey->facts->failed_changes |= 1U << change;
            *trouble = (ks_trouble){0};
        }
    }
    robust = trouble->kind == KS_TROUBLE_MEMORY ? -1 : robust;
    *trouble = trouble->kind == KS_TROUBLE_DEVICE ? *trouble : (ks_trouble){0};
    return robust;
}

void ks_solution_judge(ks_solution *self)
{
    ks_judging *judging = self->survey->judging;
    const ks_model_call watched = {.timeout_s = first_timeout_s(self), .is_closely_watched = true};
    bool is_stateful = self->survey->facts->is_stateful;
    ks_reply loaded;
    if (ks_process_await(judging->processes, self->process, WHO, watched.timeout_s, &loaded) &&
        (!is_stateful || time_problem(self)) && passes_first_call(self) &&
        !self->method->checks_only && passes(self, KS_NARROW_EXAMPLE, watched) &&
        take_times(self) && !self->method->final_samples &&
        ks_describe_kernels(judging, self->process, &self->sighting, self->row))
        self->row->robust = is_stateful ? -1 : find_robustness(self);
}
