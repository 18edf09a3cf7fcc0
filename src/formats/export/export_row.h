/* One row on its way into an export, with the file that it came from. */
#ifndef KS_FORMATS_EXPORT_EXPORT_ROW_H
#define KS_FORMATS_EXPORT_EXPORT_ROW_H

#include "formats/export/standalone.h"
#include "store/origin.h"
#include "store/scorer.h"

typedef struct {
    const char *path;
    size_t file_number;
    ks_results *results;
    const ks_contents *contents;
    const ks_manifest *manifest;
    ks_scorer *scorer;
    ks_standalone *standalone; /* made on first use */
    ks_origins origins;
    ks_arena file_arena;

    size_t index;
    ks_row row; /* with its launches */
    const ks_origin *origin;
    const ks_workload *workload;
    const ks_device_info *device; /* with empty texts if it has none */
    const char *workload_key;     /* JOB/WORKLOAD */
    const char *device_label;     /* its name, which for a CPU says so */
    const char *unfit;            /* why the format has no use for it, or NULL */
    ks_arena arena;               /* emptied for each row */
} ks_export_row;

bool ks_export_row_open(ks_export_row *item, const char *path, size_t file_number, ks_error *err);
void ks_export_row_close(ks_export_row *item); /* also after a failed opening */
bool ks_export_row_read(ks_export_row *item, size_t index, int parts, ks_error *err);

/* What the row runs. Only the first kind has one kernel, one geometry and that kernel's time. */
typedef enum { KS_RUNS_ONE_KERNEL, KS_RUNS_FUNCTION, KS_RUNS_STEPS } ks_what_runs;
ks_what_runs ks_export_row_runs(const ks_export_row *item);

/* "" when the row has none, NULL on failure. */
const char *ks_export_row_text(ks_export_row *item, ks_text_kind kind, ks_error *err);
bool ks_export_row_variant(ks_export_row *item, ks_compiled_variant *variant, ks_error *err);

ks_standalone *ks_export_row_standalone(ks_export_row *item, ks_error *err);

/* Keys made of names and values alone, so that they are the same in any file and on any machine. */
typedef enum {
    KS_KEY_WORKLOAD = 0, /* the job's name, the workload's, and the constants that bind */
    KS_KEY_PARAMS = 1,
    KS_KEY_MODEL = 2,
} ks_key_parts;

ks_key ks_export_row_key(ks_export_row *item, int parts);
const char *ks_export_row_id(ks_export_row *item, int parts); /* 16 hex digits of that key */

const char *ks_export_row_constants_line(ks_export_row *item); /* "m = 64, n = 32" */

#endif
