/* What the coordinator's files share. A variant goes: agenda -> pipeline -> ledger. */
#ifndef KS_SWEEP_STATE_H
#define KS_SWEEP_STATE_H

#include "base/map.h"
#include "search/search.h"
#include "store/store.h"
#include "sweep/coordinator.h"
#include "sweep/finals.h"
#include "sweep/forecast.h"
#include "sweep/programs.h"
#include "sweep/scheduler.h"

/* A kind of device. `ksweep compile` has one, with no devices. */
typedef struct {
    ks_device_info limits;
    ks_target target;
    int32_t arch;
    int32_t device; /* in the store: the first of its kind, or -1 */
    int queue;      /* the scheduler's model */
} ks_model;

/* One workload on one model: a search of its own. */
typedef struct {
    size_t workload;
    ks_model *model;
    ks_search *search;
    size_t in_flight, measuring;
    int64_t proposals;
    bool drained;              /* the search has no more to propose */
    bool closed;               /* its time is up: what has not reached a device is dropped */
    bool abandoned;            /* its model has no device left */
    double earlier_s, start_s; /* start_s is NaN until its first proposal */

    uint32_t *base; /* the reference kernel's point */
    bool base_compiles, reference_requested;

    double best_ms;
    bool has_objective; /* some row had a value for it; until then, time stands in */
    ks_finals finals;
    bool needs_finals, finals_moved;
    int finals_rank;
    size_t round, round_left;
} ks_lane;

enum { KS_NOT_FINAL = -1 };

/* A failure that another device has been asked to confirm. */
typedef struct {
    int rank;
    ks_status status;
    int count;
} ks_appeal;

/* A variant on its way to being a row. */
typedef struct ks_task {
    TAILQ_ENTRY(ks_task) link;
    struct ks_task *next_waiter;
    ks_lane *lane;
    int64_t proposal;
    int finalist;
    bool measuring;
    bool is_own_base; /* its reference is made from its own point, not from the lane's base */
    ks_unit *own, *reference;
    char *job_fault;
    ks_appeal appeal;
    uint32_t point[];
} ks_task;

typedef TAILQ_HEAD(ks_task_list, ks_task) ks_task_list;

typedef enum { KS_PHASE_SWEEP, KS_PHASE_FINALS, KS_PHASE_STOPPING, KS_PHASE_OVER } ks_phase;

typedef struct {
    ks_rank_info usage;
    bool stopped, retired;
    /* appeal.c */
    bool trusted;
    int upheld, overturned;
    const char *first_failure;
} ks_rank_state;

struct ks_coordinator {
    const ks_crew *crew;
    ks_study *study;
    const ks_job *job;
    const ks_sweep_options *options;
    const ks_observer *observer;
    ks_arena arena;

    ks_phase phase;
    ks_error verdict; /* why it is stopping; KS_OK once finished */
    double start_s, stop_deadline_s;

    ks_store *store;
    ks_scheduler *scheduler;
    ks_programs *programs;
    ks_forecast **forecasts; /* for each workload */
    ks_rank_state *ranks;
    ks_model *models;
    size_t model_count;

    /* agenda.c */
    ks_lane *lanes; /* a model's lanes lie together */
    size_t lane_count, turn, turn_left;
    size_t stale_count; /* tasks of lanes that no longer want them */
    uint32_t *point;

    /* task.c */
    ks_task_list tasks, faulted;
    size_t task_count, faulted_count;
    bool job_works; /* some variant has got past its arguments and its reference */

    /* ledger.c */
    ks_tally tally;
    ks_progress progress;
    uint64_t good, programs_seen;
    ks_digest first_ptx;
    bool ptx_differs;
    bool *symbols_found; /* for each of the job's: some program has had it */
    uint32_t announced;  /* a bit for each status that has been met */
    ks_map said;
    ks_buf packed[KS_TEXT_COUNT], text;
};

/* coordinator.c: stops the sweep. The first reason stands. */
void ks_halt(ks_coordinator *c, const ks_error *why);
void ks_retire_device(ks_coordinator *c, int rank, const char *cause);

/* appeal.c: returns true if the task has been queued again, and the report does not stand. */
bool ks_appeal_lodge(ks_coordinator *c, ks_task *task, const ks_report *report, int rank);

/* setup.c: all that comes before the first proposal. */
bool ks_set_up(ks_coordinator *c, ks_error *err);

/* resume.c: tells the searches what the file already holds. */
bool ks_resume(ks_coordinator *c, ks_results *previous, ks_error *err);

/* agenda.c */
typedef enum { KS_AGENDA_READY, KS_AGENDA_WAIT, KS_AGENDA_AGAIN } ks_agenda_news;
ks_agenda_news ks_agenda_next(ks_coordinator *c, ks_lane **lane); /* the point is c->point */
void ks_agenda_learn(ks_coordinator *c, ks_lane *lane, const uint32_t *point, const ks_row *row);
double ks_lane_cost(ks_coordinator *c, const ks_lane *lane, const ks_row *row);
double ks_lane_elapsed_s(const ks_lane *lane);
void ks_agenda_keep_time(ks_coordinator *c);
bool ks_agenda_is_done(const ks_coordinator *c);

/* pipeline.c */
void ks_pipeline_admit(ks_coordinator *c, ks_lane *lane, const uint32_t *point, int finalist);
void ks_pipeline_dispatch(ks_coordinator *c, const ks_lease *lease);
void ks_pipeline_compiled(ks_coordinator *c, ks_unit *unit, ks_bytes artifact, int rank);
void ks_pipeline_measured(ks_coordinator *c, ks_task *task, const ks_report *report, int rank);
double ks_pipeline_expected_s(void *coordinator, const void *unit);

/* task.c */
void ks_pipeline_review_faults(ks_coordinator *c);
void ks_pipeline_free(ks_coordinator *c);

/* ledger.c */
void ks_ledger_record(ks_coordinator *c, const ks_task *task, const ks_report *report, int rank);
void ks_ledger_review_ptx(ks_coordinator *c);
void ks_warn_once(ks_coordinator *c, const char *topic, const char *text);
const char *ks_task_name(ks_coordinator *c, const ks_task *task); /* until the maker's next reset */

/* rounds.c */
void ks_rounds_begin(ks_coordinator *c);
void ks_rounds_record(ks_coordinator *c, const ks_task *task, const ks_report *report, int rank);
bool ks_rounds_step(ks_coordinator *c); /* whether all are over */

#endif
