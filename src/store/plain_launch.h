/* A row of one plain kernel brings no launches, since its columns say it all. Readers still get
 * one, so that they can treat all rows alike. */
#ifndef KS_STORE_PLAIN_LAUNCH_H
#define KS_STORE_PLAIN_LAUNCH_H

#include "store/manifest.h"

/* The columns that the next one reads. */
ks_column_set ks_plain_launch_columns(void);

/* Gives a row that has a grid the launch that its columns describe. `entry` is its text of that
 * name if it is an outside candidate, whose kernel the job does not name; else NULL. */
void ks_add_plain_launch(const ks_manifest *manifest, const char *entry, ks_arena *arena,
                         ks_row *row);

/* Whether its launches, if it has any, say no more than its columns. */
bool ks_has_plain_launch(const ks_row *row);

#endif
