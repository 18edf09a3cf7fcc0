/* Joins the inputs' runs, devices and ranks, and notes what is unfinished or left out. */
#ifndef KS_STORE_MERGE_TABLES_H
#define KS_STORE_MERGE_TABLES_H

#include "store/merge_input.h"
#include "store/merge_report.h"

typedef struct ks_merged_tables ks_merged_tables;

/* Copies the manifest, which is that of all inputs joined. Borrows the report. */
ks_merged_tables *ks_merged_tables_create(const ks_manifest *manifest, ks_merge_report *report);
void ks_merged_tables_destroy(ks_merged_tables *tables); /* accepts NULL */

/* Fills in how an open input's numbering becomes the output's. That lives as long as the tables. */
void ks_merged_tables_add(ks_merged_tables *tables, ks_merge_input *input);

/* After the last input. It has no rows and no finals, and borrows from the tables. */
ks_contents ks_merged_tables_finish(ks_merged_tables *tables, const char *out);

#endif
