/* Writes rows of results files in another format. */
#ifndef KS_FORMATS_EXPORT_EXPORT_H
#define KS_FORMATS_EXPORT_EXPORT_H

#include "formats/export/format.h"
#include "formats/export/row_filter.h"

const ks_format_kind *ks_format_find(const char *name, ks_error *err);

typedef struct {
    const ks_format_kind *format;
    const ks_format_kind *rows_of; /* the same, or the format that a summary describes */
    ks_filter_options filter;      /* its `unfit` is the format's */
    const char *paths[2]; /* for each side. The first is NULL for standard output, and takes both if
                             the second is NULL. */
    ks_unique unique;
    uint32_t texts;
    bool samples, recompile;
} ks_export_options;

enum { KS_MAX_REASONS = 24 };

typedef struct {
    size_t rows[2];   /* on each side */
    size_t crossings; /* left out for a structure that the other side has */
    size_t duplicates, recompiled, late_starts;
    struct {
        const char *why;
        size_t rows;
    } left_out[KS_MAX_REASONS];
    size_t reason_count;
} ks_export_report;

/* Fails, and leaves no file, if the format could use none of the rows. The report is always set. */
bool ks_export(const ks_export_options *options, ks_export_report *report, ks_error *err);

#endif
