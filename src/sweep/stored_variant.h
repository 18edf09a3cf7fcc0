/* One row of a results file, made into a variant again and compiled as it was. Its source, headers,
 * options and job come from the file. Only array files and candidates are read where they lie. */
#ifndef KS_SWEEP_STORED_VARIANT_H
#define KS_SWEEP_STORED_VARIANT_H

#include "source/variant.h"
#include "sweep/row_toolchain.h"

typedef struct {
    ks_results *results; /* borrowed; no other row may be read from it meanwhile */
    size_t index;
    ks_row row; /* with its launches */
    ks_row_toolchain toolchain;
    const ks_device_info *device; /* that it ran on, or NULL */
    const char *source;

    ks_job *job; /* these two after ks_stored_variant_make */
    ks_variant variant;

    ks_texts warnings; /* for the command to print */
    ks_arena arena;
} ks_stored_variant;

/* Reads the row, which must have a source. Close it even on failure. */
bool ks_stored_variant_open(ks_stored_variant *self, ks_results *results, size_t index,
                            ks_error *err);
void ks_stored_variant_close(ks_stored_variant *self);

/* job_folder is where the job's paths start; NULL for the folder that its run named. `device` is
 * the one that it will run on, or NULL if it will only be compiled. */
bool ks_stored_variant_make(ks_stored_variant *self, const char *job_folder,
                            const ks_device_info *device, ks_error *err);

typedef struct {
    const char *backend, *arch;
    bool wants_cubin; /* also where it has a host function */
    /* Both or neither: an option such as -lineinfo, and where to write the files that it names. */
    const char *debug_option, *source_folder;
} ks_rebuild;

/* The artifact lives as long as self. A compile error is a failure, with the log as its message. */
bool ks_stored_variant_compile(ks_stored_variant *self, const ks_rebuild *how,
                               ks_artifact *artifact, ks_error *err);

#endif
