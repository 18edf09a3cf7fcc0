/* Where a job's variants come from: the settings of one kernel, a set of outside candidates, or a
 * generator. A source has a space of points for each workload, and makes the variant at a point.
 * The kinds are rows of a table in source.c, and a sweep never asks which it has. */
#ifndef KS_SOURCE_SOURCE_H
#define KS_SOURCE_SOURCE_H

#include "job_file/submission.h"
#include "search/search.h"
#include "source/variant.h"

typedef struct ks_source ks_source;

/* Borrows job. Fails for a space that is empty or too large, or a symbol that cannot exist. */
ks_source *ks_source_open(const ks_job *job, ks_library library, ks_error *err);
void ks_source_close(ks_source *source); /* accepts NULL */

/* The source of one line's variants, good for ks_source_space and ks_source_variant. A candidate
 * has no space in a workload that it sits out. Borrows both. */
ks_source *ks_source_open_submitted(const ks_source *served, const ks_submission *submission,
                                    ks_error *err);

const ks_job *ks_source_job(const ks_source *source);

/* A twin is the source of the same job, loaded for another count of multiprocessors. It is
 * borrowed. Fails if its points are not this source's, as when a file has changed in between. */
bool ks_source_add_twin(ks_source *source, const ks_source *twin, ks_error *err);

/* The source to make variants with for a device that has this count: a twin, or else itself. */
const ks_source *ks_source_on(const ks_source *source, int64_t multiprocessors);

/* Whether each variant is a program of its own, from elsewhere. Then one that is broken says
 * nothing about the job, and none is trusted to do its work on every launch. */
bool ks_source_is_outside(const ks_source *source);

/* Whether the value of a parameter can change the compiled program. */
bool ks_source_reads(const ks_source *source, size_t param);

/* A hash of what all its programs share, given the compilers' versions. */
ks_key ks_source_family(const ks_source *source, const char *compilers);

const ks_space *ks_source_space(const ks_source *source, size_t workload);
double ks_source_size(const ks_source *source, bool *exact); /* of all its spaces together */

/* Starts proposing a workload's points. The caller destroys the search before the source. */
ks_search *ks_source_search(const ks_source *source, size_t workload, ks_search_options options,
                            ks_error *err);

/* The variant lives in arena, and borrows from the source. It may have a fault, as one that is
 * still to be generated does. */
ks_variant ks_source_variant(const ks_source *source, size_t workload, const uint32_t *point,
                             ks_arena *arena);

/* The same, given what the job's generator returned for it. That is borrowed, and may be NULL. */
ks_variant ks_source_generated(const ks_source *source, size_t workload, const uint32_t *point,
                               const char *generated, ks_arena *arena);

/* The variant with these values in the job's slots, which need not be in any space. It is made
 * without the toolkit's headers, and has no true point or workload. It borrows job, and
 * `generated`, which is as above. */
ks_variant ks_source_variant_of(const ks_job *job, const ks_value *slots, const char *generated,
                                ks_arena *arena);

/* The point of a variant's reference: the variant's own where the arguments depend on it, and
 * otherwise that of `base`, so that one right answer serves many variants. */
void ks_source_reference_point(const ks_source *source, const uint32_t *point, const uint32_t *base,
                               uint32_t *reference);

/* The job's reference kernel at such a point, with the parameters that the job pins. */
ks_variant ks_source_reference(const ks_source *source, size_t workload, const uint32_t *point,
                               ks_arena *arena);

#endif
