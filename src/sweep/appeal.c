/* Second opinions on the failures of a device that has never yet worked.
 *
 * A runner can tell its device's faults from a variant's only by a plan that worked before. A GPU
 * that is bad from the start, with its memory held by a stray process, say, has none. It would also
 * fail faster than the others succeed, and so take most of the work. */
#include "base/random.h"
#include "sweep/state.h"

enum {
    OVERTURNED_TO_RETIRE = 3,
    UPHELD_TO_TRUST = 16, /* so that a job whose variants all fail is not measured twice over */
    MAX_APPEALS = 3,
};

/* Another device of the model: one that has worked, or else the next in turn. */
static int find_judge(ks_coordinator *c, int queue, int accused, size_t turn)
{
    int judge = KS_ANY_RANK;
    size_t count = ks_scheduler_devices(c->scheduler, queue);
    for (size_t i = 0; i < count; i++) {
        int rank = ks_scheduler_device_rank(c->scheduler, queue, turn + i);
        if (rank != accused && c->ranks[rank].trusted)
            return rank;
        judge = judge == KS_ANY_RANK && rank != accused ? rank : judge;
    }
    return judge;
}

static void overturn(ks_coordinator *c, const ks_task *task)
{
    ks_rank_state *accused = &c->ranks[task->appeal.rank];
    if (!accused->trusted && ++accused->overturned == OVERTURNED_TO_RETIRE)
        ks_retire_device(c, task->appeal.rank, accused->first_failure);
}

bool ks_appeal_lodge(ks_coordinator *c, ks_task *task, const ks_report *report, int rank)
{
    ks_rank_state *state = &c->ranks[rank];
    bool is_second = task->appeal.count > 0 && task->appeal.rank != rank;
    if (report->row.status == KS_STATUS_OK) {
        state->trusted = true;
        if (is_second)
            overturn(c, task);
        return false;
    }
    if (is_second && report->row.status == task->appeal.status) {
        ks_rank_state *accused = &c->ranks[task->appeal.rank];
        accused->trusted = accused->trusted || ++accused->upheld >= UPHELD_TO_TRUST;
        return false;
    }
    if (state->trusted || task->finalist != KS_NOT_FINAL || task->appeal.count == MAX_APPEALS)
        return false;
    int queue = task->lane->model->queue;
    int judge = find_judge(c, queue, rank, (size_t)ks_mix((uint64_t)task->proposal) / 2);
    if (judge == KS_ANY_RANK)
        return false;
    if (!state->first_failure)
        state->first_failure =
            ks_arena_format(&c->arena, "what works elsewhere fails on it: %s", report->reason);
    task->appeal = (ks_appeal){rank, report->row.status, task->appeal.count + 1};
    ks_scheduler_add_measure(c->scheduler, task, queue, judge);
    return true;
}
