#include "runner/modules/judge.h"

#include "language/languages.h"
#include "runner/modules/solution.h"

#include <string.h>

enum { LARGE_BYTES = 1 << 30 };

struct ks_judge {
    ks_judging judging;
    ks_problems *problems;
    ks_exchange exchange;
    ks_survey survey; /* of the problem at hand */
};

ks_judge *ks_judge_create(ks_open_device *device, const ks_device_info *info,
                          const ks_timing *timing, ks_sampler *sampler, ks_bytes checks)
{
    ks_judge *self = ks_alloc(1, sizeof *self);
    self->judging = (ks_judging){.device = device, .info = info, .timing = timing};
    self->judging.processes = ks_processes_create(&self->judging, checks);
    self->problems = ks_problems_create(&self->judging);
    self->survey = (ks_survey){&self->judging, self->problems, &self->exchange, .sampler = sampler};
    return self;
}

void ks_judge_destroy(ks_judge *self)
{
    if (!self)
        return;
    ks_problems_destroy(self->problems);
    ks_processes_destroy(self->judging.processes);
    ks_exchange_release(&self->judging, &self->exchange);
    free(self);
}

static bool prepare_problem(ks_judge *self)
{
    ks_survey *survey = &self->survey;
    if (survey->facts->failure)
        return ks_judging_fail(&self->judging, KS_STATUS_LAUNCH_ERROR, survey->facts->failure);
    if (!(survey->own = ks_problem_own_example(self->problems)) || !ks_survey_flaws(survey))
        return false;
    ks_problem_shed_own_example(self->problems);
    return ks_exchange_clear(&self->judging, &self->exchange, survey->own);
}

static bool is_to_be_written(const ks_module_binary *module)
{
    return module->solution.size == strlen(KS_COMPILED_SOURCE) &&
           memcmp(module->solution.data, KS_COMPILED_SOURCE, module->solution.size) == 0;
}

static bool have_written(ks_judge *self, ks_module_binary *module, ks_row *row)
{
    ks_judging *judging = &self->judging;
    ks_process *problem = ks_problem_process(self->problems);
    ks_reply reply;
    if (!problem)
        return false;
    ks_process_send(problem, KS_MODULE_COMPILE, &(ks_buf){0}, NULL, 0);
    if (!ks_process_await(judging->processes, problem, "torch.compile",
                          judging->timing->compile_timeout_s, &reply)) {
        ks_problem_end_process(self->problems);
        if (judging->trouble.kind == KS_TROUBLE_MODULE)
            judging->trouble.status = judging->trouble.status == KS_STATUS_TIMEOUT
                                          ? KS_STATUS_COMPILE_TIMEOUT
                                          : KS_STATUS_COMPILE_ERROR;
        return false;
    }
    module->solution = (ks_bytes){reply.text, strlen(reply.text)};
    row->texts[KS_TEXT_SOURCE] = ks_text_of(reply.text, judging->arena);
    return true;
}

/* The solution loads while the problem is made ready, unless memory is short: the problem must then
 * show that it fits alone. Returns whether the problem is to blame for the trouble, if any. */
static bool attempt(ks_judge *self, const ks_method *method, ks_module_binary module,
                    ks_report *report)
{
    self->judging.trouble = (ks_trouble){0};
    bool goes_first =
        self->survey.facts->failure || self->judging.is_frugal || is_to_be_written(&module);
    if (goes_first && !prepare_problem(self))
        return true;
    if (is_to_be_written(&module) && !have_written(self, &module, &report->row))
        return false;
    ks_solution solution = {.survey = &self->survey, .method = method, .row = &report->row};
    if (ks_solution_start(&solution, &module)) {
        solution.is_problems_fault = !prepare_problem(self);
        if (!solution.is_problems_fault)
            ks_solution_judge(&solution);
    }
    report->printed = ks_solution_end(&solution);
    report->kernel_s = solution.kernel_ms / 1e3;
    return solution.is_problems_fault && self->judging.trouble.kind != KS_TROUBLE_MEMORY;
}

static void blame_problem(ks_judge *self, ks_report *report)
{
    ks_problem_facts *facts = self->survey.facts;
    if (!facts->failure)
        facts->failure = ks_strdup(self->judging.trouble.reason);
    facts->flaws |= KS_FLAW_FAILS;
    report->row.status = KS_STATUS_LAUNCH_ERROR;
    report->reason =
        ks_arena_format(self->judging.arena, "the problem does not run: %s", facts->failure);
    report->outcome = KS_OUTCOME_JOB_FAULT;
}

/* After a wrong answer, the device must show that it is sound. The problem's model is the best
 * witness, and the cheapest. */
static void vouch_for_device(ks_judge *self, ks_report *report)
{
    bool agrees = false;
    self->survey.own = ks_problem_own_example(self->problems);
    if (ks_survey_again(&self->survey, &agrees) ? agrees
                                                : self->judging.trouble.kind != KS_TROUBLE_DEVICE)
        return;
    report->row.status = KS_STATUS_WRONG_RESULT;
    report->reason = "a problem's own model no longer gives its answer";
}

static void judge_solution(ks_judge *self, const ks_method *method, ks_bytes binary,
                           ks_report *report)
{
    ks_judging *judging = &self->judging;
    ks_module_binary module = ks_module_binary_read(binary);
    ks_problem_facts *facts = ks_problems_choose(self->problems, &module, method->timer);
    const ks_report fresh = *report;
    if (facts != self->survey.facts && self->exchange.memory.bytes > LARGE_BYTES) {
        ks_processes_settle(judging->processes);
        ks_exchange_release(judging, &self->exchange);
    }
    self->survey.facts = facts;
    bool is_problems_fault = attempt(self, method, module, report);
    if (judging->trouble.kind == KS_TROUBLE_MEMORY) { /* which the runner itself may have taken */
        ks_problems_make_room(self->problems);
        ks_processes_settle(judging->processes);
        ks_exchange_release(judging, &self->exchange);
        *report = fresh;
        is_problems_fault = attempt(self, method, module, report);
    }
    if (judging->trouble.kind) {
        report->row.status = (uint8_t)judging->trouble.status;
        report->reason = judging->trouble.reason;
    }
    if (judging->trouble.kind && is_problems_fault && judging->trouble.kind != KS_TROUBLE_DEVICE)
        blame_problem(self, report);
    const char *flaws = ks_flaws_text(facts->flaws, judging->arena);
    report->reason = ks_arena_format(judging->arena, "%s%s%s", report->reason,
                                     *report->reason && *flaws ? "\n" : "", flaws);
    report->row.problem_flaws = facts->is_surveyed || facts->flaws ? facts->flaws : -1;
}

void ks_judge_measure(ks_judge *self, const ks_method *method, const ks_expectation *ask,
                      ks_report *report)
{
    ks_judging *judging = &self->judging;
    judging->arena = ask->arena;
    judging->notes = ask->notes;
    judging->trouble = (ks_trouble){0};
    if (method->checks_only && ks_problems_have_one_at_hand(self->problems))
        vouch_for_device(self, report);
    else
        judge_solution(self, method, ask->plan->binary, report);
    *ask->kernel_ms = report->kernel_s * 1e3;
    if (judging->trouble.kind == KS_TROUBLE_DEVICE) {
        report->outcome = KS_OUTCOME_DEVICE_FAULT;
        report->row.status = KS_STATUS_RUNTIME_ERROR;
        report->reason = judging->trouble.reason;
        report->spoilt = true;
    }
}
