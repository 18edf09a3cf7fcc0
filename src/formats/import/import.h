/* Turns another tuner's record into a results file, whose one device is of the kind "recorded". */
#ifndef KS_FORMATS_IMPORT_IMPORT_H
#define KS_FORMATS_IMPORT_IMPORT_H

#include "job/job.h"

typedef struct {
    const char *record_path, *output_path;
    const char *name; /* for a kernel or a device that the record does not name */
    const char *command;
    const char *device_name; /* this and the objective's text are NULL to follow the record */
    ks_objective objective;
    bool overwrite;
} ks_import_options;

typedef struct {
    const char *kind_name;
    size_t rows, ok_rows;
    bool interrupted, torn; /* as in tuner_file.h */
} ks_import_report;

/* Checks the whole record before it writes anything. */
bool ks_import(const ks_import_options *options, ks_import_report *report, ks_error *err);

/* The record's file name without .json, .gz and the like. */
const char *ks_import_name(const char *record_path, ks_arena *arena);

#endif
