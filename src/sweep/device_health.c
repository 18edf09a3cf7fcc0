#include "sweep/device_health.h"

#include "base/random.h"

enum {
    OVERTURNED_TO_RETIRE = 3,
    UPHELD_TO_TRUST = 16, /* so that a job whose variants all fail is not measured twice over */
    MAX_APPEALS = 3,
    MAX_CANDIDATE_JUDGES = 16,
};

typedef struct {
    bool trusted;
    int upheld, overturned;
    const char *first_failure;
} standing;

struct ks_device_health {
    const ks_scheduler *scheduler;
    standing *ranks;
    ks_arena *arena;
};

ks_device_health *ks_device_health_create(const ks_scheduler *scheduler, size_t rank_count,
                                          ks_arena *arena)
{
    ks_device_health self = {scheduler, ks_arena_alloc(arena, rank_count, sizeof(standing)), arena};
    return ks_arena_copy(arena, &self, sizeof self);
}

/* Another device of the model: one that has worked, or else the next in turn. */
static int find_judge(const ks_device_health *self, int queue, int accused, size_t turn)
{
    int judge = KS_ANY_RANK;
    size_t count = KS_MIN(ks_scheduler_devices(self->scheduler, queue), MAX_CANDIDATE_JUDGES);
    for (size_t i = 0; i < count; i++) {
        int rank = ks_scheduler_device_rank(self->scheduler, queue, turn + i);
        if (rank != accused && self->ranks[rank].trusted)
            return rank;
        judge = judge == KS_ANY_RANK && rank != accused ? rank : judge;
    }
    return judge;
}

ks_health_verdict ks_device_health_review(ks_device_health *self, ks_task *task,
                                          const ks_report *report, int rank)
{
    ks_health_verdict verdict = {.judge = KS_ANY_RANK, .unfit = KS_ANY_RANK};
    ks_appeal *appeal = &task->appeal;
    standing *own = &self->ranks[rank];
    standing *accused = &self->ranks[appeal->rank];
    bool is_second_opinion = appeal->count > 0 && appeal->rank != rank;
    if (report->row.status == KS_STATUS_OK) {
        own->trusted = true;
        if (is_second_opinion && !accused->trusted &&
            ++accused->overturned == OVERTURNED_TO_RETIRE) {
            verdict.unfit = appeal->rank;
            verdict.cause = accused->first_failure;
        }
    } else if (is_second_opinion && report->row.status == appeal->status) {
        accused->trusted = accused->trusted || ++accused->upheld >= UPHELD_TO_TRUST;
    } else if (!own->trusted && !ks_task_is_final(task) && appeal->count < MAX_APPEALS) {
        verdict.judge = find_judge(self, task->lane->model->queue, rank,
                                   (size_t)ks_mix((uint64_t)task->proposal) / 2);
    }
    if (verdict.judge == KS_ANY_RANK)
        return verdict;
    if (!own->first_failure)
        own->first_failure =
            ks_arena_format(self->arena, "what works elsewhere fails on it: %s", report->reason);
    *appeal = (ks_appeal){rank, report->row.status, appeal->count + 1};
    return verdict;
}
