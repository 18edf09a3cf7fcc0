/* What a sweep is asked to do with a job, and what it tells of the time that it took. */
#ifndef KS_SWEEP_OPTIONS_H
#define KS_SWEEP_OPTIONS_H

#include "job_file/load.h"

typedef struct {
    const char *output;
    const char *command;
    bool compile_only;
    bool overwrite;
    bool is_one_of_many; /* jobs of one command */
    uint32_t retry;      /* a bit for each ks_status whose rows are tried again */
    ks_search_settings search;
    uint32_t shard_index, shard_count;
    const char *cache_folder; /* or NULL */
    uint64_t cache_limit_bytes;
    double silence_s;           /* after which a rank loses its work */
    int from_client, to_client; /* the descriptors of a served job's client */
    uint32_t team_size;         /* 0 for teams only once rank 0 is busy */
    ks_job_options reading;     /* how the job was read, for the leads of teams to do likewise */
} ks_sweep_options;

/* Where the time went, in this run. */
typedef struct {
    bool has_file;
    bool is_gathered; /* else some rows are only in the journal */
    uint64_t rows, earlier_rows, compiled, shared, cached;
    size_t compilers, devices;
    double wall_s, compile_s, runner_s, kernel_s;
} ks_tally;

#endif
