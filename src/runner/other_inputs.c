#include "runner/other_inputs.h"

const ks_change ks_robustness_changes[KS_ROBUSTNESS_CHANGES] = {KS_MIXED_SIGNS, KS_NEGATIVE,
                                                                KS_LARGE, KS_SMALL};

/* Large inputs make some problems so ill-conditioned, such as a softmax of products, that a few
 * elements of two right answers differ. */
static const double LARGE_WRONG_SHARE = 1e-3;

bool ks_is_robust(const ks_verdict *verdict, ks_change change)
{
    return verdict->wrong_share <= (change == KS_LARGE ? LARGE_WRONG_SHARE : 0);
}

static void send_interim(const ks_other_inputs *self, bool runs_reference)
{
    ks_report report = *self->report;
    report.notes = ks_buf_text(self->ask->notes);
    report.spoilt = true;
    report.needs_own_inputs = runs_reference;
    report.row.robust = runs_reference ? -1 : 0;
    self->send_interim(&report);
}

static bool forgive(const ks_other_inputs *self)
{
    ks_open_device *device = self->device;
    self->report->spoilt |= device->fault >= KS_FAULT_KERNEL;
    if (device->fault && device->fault != KS_FAULT_DEVICE &&
        ks_subject_state_of(self->subject)->is_jobs_fault)
        self->report->needs_own_inputs = device->fault != KS_FAULT_MEMORY;
    if (device->fault < KS_FAULT_KERNEL)
        device->fault = KS_FAULT_NONE;
    return !self->report->spoilt && !self->report->needs_own_inputs;
}

bool ks_check_inputs_matter(const ks_other_inputs *self)
{
    static const ks_variation shaken = {.draw = 1, .change = KS_SHAKEN, .changes_fixed = true};
    bool has_same = false;
    send_interim(self, true);
    if (ks_subject_has_same_answers(self->subject, shaken, &has_same) && has_same)
        ks_buf_add_text(
            self->ask->notes,
            "the reference gives the same answer, within the tolerance, for other inputs, "
            "so a kernel that ignores its inputs would pass; check the reference, the "
            "fills and the tolerance\n");
    return forgive(self);
}

/* A mask of infinities is no overflow. */
static bool is_as_finite(const ks_other_inputs *self)
{
    ks_block *const *answers = ks_subject_answers(self->subject);
    const ks_answer *own = ks_subject_own_answers(self->subject);
    for (size_t i = 0; i < self->ask->plan->buffer_count; i++)
        if (answers[i] && answers[i]->answer.not_finite > own[i].not_finite)
            return false;
    return true;
}

bool ks_check_robustness(const ks_other_inputs *self)
{
    const ks_change *changes = ks_robustness_changes;
    int32_t robust = -1;
    for (size_t i = 0; robust != 0 && i < KS_ROBUSTNESS_CHANGES; i++) {
        send_interim(self, true);
        if (!ks_subject_expect(self->subject,
                               (ks_variation){.change = changes[i], .changes_fixed = true})) {
            robust = -1;
            break;
        }
        if (!is_as_finite(self))
            continue;
        send_interim(self, false);
        ks_verdict verdict = {0};
        if (ks_subject_try(self->subject, &verdict))
            robust = ks_is_robust(&verdict, changes[i]);
        else if (self->device->fault == KS_FAULT_MEMORY)
            robust = -1;
        else
            robust = 0;
        self->report->spoilt |= verdict.strayed;
        if (self->device->fault)
            break;
    }
    self->report->row.robust = robust;
    return forgive(self);
}
