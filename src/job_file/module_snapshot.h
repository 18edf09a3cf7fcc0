/* The snapshot of the modules that a Python source imports. Private to job_file/. */
#ifndef KS_JOB_FILE_MODULE_SNAPSHOT_H
#define KS_JOB_FILE_MODULE_SNAPSHOT_H

#include "job_file/reader.h"

/* Takes in, among the job's headers, all that the source at path imports from its own folder or
 * from `include_dirs`. Each is named by its path from there: "tiles.py", "ops/__init__.py", or
 * "../common.py" for a relative import. What is in neither place is taken to be installed. */
bool ks_take_modules(ks_job_reader *r, const char *path, const char *text);

#endif
