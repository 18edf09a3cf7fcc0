/* The jobs of one command, on rank 0: reading them, and sorting them into those that can share the
 * ranks' compilers and runners. */
#ifndef KS_CLI_JOB_LIST_H
#define KS_CLI_JOB_LIST_H

#include "cli/command.h"
#include "sweep/gpu_counts.h"
#include "sweep/job_run.h"

typedef struct {
    ks_sweep_job sweep;
    ks_job_copies copies;
    const char *arch, *toolchain;
    bool is_taken;
} ks_listed_job;

/* Starts with its first four fields set, and lives in the arguments' arena. */
typedef struct {
    const ks_args *args;
    const ks_observer *observer;
    bool compile_only;
    ks_job_options reading;
    ks_listed_job *items;
    size_t count;
} ks_job_list;

/* Reads those that it can without the devices, and says whether any must wait for the second. */
bool ks_job_list_read(ks_job_list *list, bool *needs_devices, ks_error *err);
bool ks_job_list_read_rest(ks_job_list *list, const ks_cluster *cluster, ks_error *err);

/* Works out each job's options, and refuses two jobs with one output. */
bool ks_job_list_read_options(ks_job_list *list, ks_error *err);

typedef struct {
    ks_sweep_job **jobs;
    size_t count; /* 0 when none is left */
    const ks_listed_job *first;
} ks_job_group;

/* Takes the first job that is left, with all later ones that can share its children. */
ks_job_group ks_job_list_take_group(ks_job_list *list);

void ks_job_list_free(ks_job_list *list);

#endif
