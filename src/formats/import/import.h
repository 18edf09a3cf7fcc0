/* Turns another tuner's record into a results file, whose one device is of the kind "recorded". */
#ifndef KS_FORMATS_IMPORT_IMPORT_H
#define KS_FORMATS_IMPORT_IMPORT_H

#include "job/job.h"
#include "job_file/words.h"

typedef struct {
    const char *record_path, *output_path;
    const char *name; /* for a kernel or a device that the record does not name */
    const char *command;
    const char *device_name,
        *kernel; /* these and the objective's text: NULL to follow the record */
    ks_objective objective;
    bool overwrite;
} ks_import_options;

typedef struct {
    const char *kind_name;
    size_t entries, rows, ok_rows; /* where entries repeat a variant, the last is its row */
    ks_texts warnings;             /* about the record, which they do not name */
} ks_import_report;

/* Checks the whole record before it writes anything. The report lives in arena. */
bool ks_import(const ks_import_options *options, ks_import_report *report, ks_arena *arena,
               ks_error *err);

/* The record's file name without .json, .gz and the like. */
const char *ks_import_name(const char *record_path, ks_arena *arena);

#endif
