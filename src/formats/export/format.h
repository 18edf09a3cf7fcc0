/* An export format: one file, write_NAME.c, and one row in the table in export.c. */
#ifndef KS_FORMATS_EXPORT_FORMAT_H
#define KS_FORMATS_EXPORT_FORMAT_H

#include "formats/export/line_queue.h"
#include "formats/export/structure_sides.h"

#include <jansson.h>

/* What rows must share to be duplicates. */
typedef enum {
    KS_UNIQUE_NONE,
    KS_UNIQUE_VARIANT,
    KS_UNIQUE_SOURCE,
    KS_UNIQUE_PTX,
    KS_UNIQUE_STRUCTURE,
} ks_unique;

/* What has been written to all outputs. */
typedef struct {
    size_t rows[2];       /* on each side */
    const char *split_by; /* NULL without a split */
    bool has_structures;
    ks_structure_sides structures;
} ks_export_totals;

/* One output being written. */
typedef struct {
    uint32_t texts; /* a bit for each ks_text_kind that was asked for */
    bool samples;
    const ks_export_totals *totals; /* whole by the time of `end` */
    const char *side;               /* "training" or "test", if it holds one side; else NULL */

    /* For a format that goes by kernel: those of the row at hand, and the one to write. */
    const ks_row_kernels *kernels;
    const ks_row_kernel *kernel;

    ks_buf out;     /* what a step adds is passed on after it */
    size_t rows;    /* written before this one */
    json_t *notes;  /* an object for what the format has to remember */
    ks_arena arena; /* lasts as long as the writer */
    void *own;      /* whatever else the format keeps; its `release` frees it */

    /* A format sets these for the row at hand. */
    const char *left_out; /* why, in a constant; it then adds nothing */
    ks_line_terms terms;  /* if its source is to be compiled again */
    bool starts_late;     /* it is a dialogue that lacks its first attempts */
} ks_writer;

typedef struct {
    const char *name;
    bool takes_texts, has_samples, rewrites_source;
    bool is_by_kernel; /* `row` is called for each kernel of a row */
    bool needs_sass;
    bool
        is_summary; /* it describes the rows and their structures, so one output can hold a split */
    bool gives_answers; /* it holds its rows up as right */
    size_t top;         /* defaults */
    ks_unique unique;

    /* Each may be NULL, but `row`. `survey` sees all rows before `begin`. */
    const char *(*unfit)(const ks_export_row *item);
    bool (*survey)(ks_writer *writer, ks_export_row *item, ks_error *err);
    void (*begin)(ks_writer *writer);
    bool (*row)(ks_writer *writer, ks_export_row *item, ks_error *err);
    void (*end)(ks_writer *writer);
    void (*release)(void *own);
} ks_format_kind;

/* The object under `key` in notes, which is made if need be. Any bytes may be a key. */
json_t *ks_note(json_t *notes, const char *key);

/* The text under `key`, or "". */
const char *ks_note_text(const json_t *notes, const char *key);
void ks_note_set_text(json_t *notes, const char *key, const char *text);
void ks_note_count(json_t *notes, const char *key);

/* As ks_portable_options, with spaces between. */
const char *ks_options_line(const ks_manifest *manifest, const ks_origin *origin, ks_arena *arena);

/* A few sentences on how a file's times were taken. */
void ks_describe_timing(ks_buf *out, const ks_export_row *item);

#endif
