/* One job of a sweep on rank 0, from opening its file to closing it. */
#ifndef KS_SWEEP_JOB_RUN_H
#define KS_SWEEP_JOB_RUN_H

#include "sweep/job_parts.h"

enum { KS_TEAM_SIZE = 16 }; /* devices, unless the options say otherwise */

typedef struct {
    const ks_prepared_job *job;
    ks_sweep_options options;
    /* What came of it. */
    bool has_begun;
    ks_tally tally;
    ks_error verdict;
} ks_sweep_job;

/* What the jobs of a sweep share. */
typedef struct {
    const ks_cluster *cluster;
    ks_scheduler *scheduler;
    const ks_observer *observer;
    bool has_many_jobs; /* so that what is said must name one */
    size_t jobs_opened;
    uint32_t teams_formed;
} ks_sweep_state;

typedef struct ks_job_run ks_job_run;

/* Opens or resumes the file. Borrows both. A failure here, as later, ends up in the verdict. */
ks_job_run *ks_job_run_open(ks_sweep_job *job, ks_sweep_state *sweep);

/* Waits for the file to be closed, completes the job's tally and verdict, and frees the run. */
void ks_job_run_finish(ks_job_run *run);

/* Does a few milliseconds' work at most, and says how long it can rest if no message comes. */
double ks_job_run_step(ks_job_run *run);

void ks_job_run_receive(ks_job_run *run, const ks_message *message); /* one from a lead */

/* It starts to close its file, unless it has. KS_STOPPED also limits the time for that. */
void ks_job_run_halt(ks_job_run *run, const ks_error *why);

/* Call when a device is lost. The other models go on; what one without devices still owes is left
 * for a resume. */
void ks_job_run_review_models(ks_job_run *run, const char *cause);

/* False if it cannot use them, or has too little left to do. */
bool ks_job_run_form_teams(ks_job_run *run);

typedef struct {
    enum { KS_JOB_WORKING, KS_JOB_CLOSING, KS_JOB_CLOSED } phase;
    bool has_teams;
    bool needs_all_ranks; /* for now, no other job should begin */
    bool holds_compiles;
    ks_progress progress;
    struct pollfd pollfd; /* ends a rest */
} ks_job_status;

ks_job_status ks_job_run_status(const ks_job_run *run);

/* Whether a job that has not begun must wait until all others have done their work. */
bool ks_job_runs_alone(const ks_sweep_job *job);

#endif
