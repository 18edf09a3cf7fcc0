/* A sweep's side of its results file: it describes the run and its devices to the store, says where
 * each row was measured, and adds up how each rank spent its time. */
#ifndef KS_SWEEP_RECORDER_H
#define KS_SWEEP_RECORDER_H

#include "runner/report.h"
#include "store/store.h"
#include "sweep/lanes.h"
#include "sweep/options.h"
#include "sweep/prepared_job.h"
#include "sweep/task.h"

typedef struct ks_recorder ks_recorder;

/* What the caller makes of the file's rows, before anything is changed. */
typedef struct {
    ks_timer timer;
    bool may_replace; /* this run's rows may replace some */
} ks_recorder_terms;

/* `previous` is NULL if there are none. A refusal leaves the file as it is. */
typedef bool ks_recorder_review(void *context, ks_results *previous, ks_recorder_terms *terms,
                                ks_error *err);

/* Opens or resumes options->output. Borrows cluster and lanes. */
ks_recorder *ks_recorder_open(const ks_cluster *cluster, const ks_lanes *lanes,
                              const ks_prepared_job *job, const ks_sweep_options *options,
                              ks_recorder_review *review, void *context, ks_error *err);

/* Any run or merge that changes a file changes this. */
typedef struct {
    uint64_t rows, runs;
    double last_start_s;
} ks_file_state;

/* As it will be once this run is in it. False if a row may have been replaced. */
bool ks_recorder_file_state(const ks_recorder *recorder, ks_file_state *state);

/* For the lead of a team. It has no store, and only keeps the timer and the ranks' times. */
ks_recorder *ks_recorder_for_team(size_t rank_count, ks_timer timer);

/* Moves a rank's times so far from a lead's recorder to rank 0's. */
void ks_recorder_put_times(ks_recorder *recorder, int rank, ks_buf *out);
void ks_recorder_take_times(ks_recorder *recorder, ks_reader *in);

void ks_recorder_destroy(ks_recorder *recorder); /* accepts NULL; its store must be closed */

/* For all but adding to it. */
ks_store *ks_recorder_store(ks_recorder *recorder);

/* The timer of all the file's times. While that is unknown, the first that is admitted decides. */
ks_timer ks_recorder_timer(const ks_recorder *recorder);
bool ks_recorder_admit_timer(ks_recorder *recorder, ks_timer timer);

/* A compiler's work may be a generation, which is no program. */
void ks_recorder_count_compile(ks_recorder *recorder, int rank, double busy_s, bool is_program);
void ks_recorder_count_measurement(ks_recorder *recorder, int rank, const ks_report *report);

/* Sets the row's device, rank, architecture and timestamp, and stores it. A correction replaces a
 * row, and is not counted. */
bool ks_recorder_add_row(ks_recorder *recorder, const ks_task *task, int rank, ks_row *row,
                         ks_error *err);

/* Sets the device of these finals, which one rank measured, and stores them. */
bool ks_recorder_add_finals(ks_recorder *recorder, int rank, ks_final *finals, size_t count,
                            ks_error *err);

/* Stores the ranks' times, and adds them to the tally, whose wall_s must be set. */
bool ks_recorder_add_ranks(ks_recorder *recorder, ks_tally *tally, ks_error *err);

#endif
