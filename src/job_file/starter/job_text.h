/* The text of a starting job. Its sizes are guesses, and its comments say which. */
#ifndef KS_JOB_FILE_STARTER_JOB_TEXT_H
#define KS_JOB_FILE_STARTER_JOB_TEXT_H

#include "job_file/starter/outline.h"

/* Writes a commented job in YAML, which spells its paths as given here. */
void ks_outline_write_job(const ks_outline *outline, const ks_outline_paths *paths, ks_buf *out);

#endif
