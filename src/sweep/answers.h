/* The lines that a served job's client gets, in order, and none before the rows so far are synced.
 * What was said of each row is kept in a scratch file, to be said again. */
#ifndef KS_SWEEP_ANSWERS_H
#define KS_SWEEP_ANSWERS_H

#include "base/json_writer.h"
#include "process/lines.h"
#include "sweep/lanes.h"
#include "sweep/prepared_job.h"

typedef struct ks_answers ks_answers;

ks_answers *ks_answers_create(const ks_prepared_job *job, ks_lines *lines, ks_error *err);
void ks_answers_destroy(ks_answers *answers); /* accepts NULL */

/* A row, with what it does not hold itself. */
typedef struct {
    const ks_lane *lane;
    const ks_row *row;
    ks_named_values params;
    const char *log, *outputs;
} ks_answered_row;

/* Starts a line, which the caller may add members to. The next three add theirs. */
ks_buf *ks_answers_begin(ks_answers *answers, const ks_value *id);
void ks_answers_add_row(ks_answers *answers, const ks_answered_row *row);
void ks_answers_add_devices(ks_answers *answers, const ks_lanes *lanes);
bool ks_answers_add_kept(ks_answers *answers, ks_key key, ks_error *err);

/* With follows_row, one more row has been stored since the last line. */
void ks_answers_end(ks_answers *answers, bool follows_row);

bool ks_answers_keep(ks_answers *answers, ks_key key, const ks_answered_row *row, ks_error *err);
bool ks_answers_has_kept(const ks_answers *answers, ks_key key);

/* Passes on the lines that this many synced rows allow, and says whether any are left. */
bool ks_answers_release(ks_answers *answers, uint64_t synced_rows);

#endif
