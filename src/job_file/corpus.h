/* A corpus: CUDA sources that are only compiled, each as a whole, with no kernel named and no
 * launch. It is a set of candidates, in a tree of folders or a JSON Lines file. Private to
 * job_file/. */
#ifndef KS_JOB_FILE_CORPUS_H
#define KS_JOB_FILE_CORPUS_H

#include "job_file/candidate_set.h"

/* For a path that is a corpus and no job file, the text of a job that names it; else NULL. */
const char *ks_job_text_of_corpus(const char *path, ks_arena *arena);

/* Where the paths of a job start: at a corpus that is a folder, else beside the job's file. */
const char *ks_job_folder_of(const char *path, ks_arena *arena);

/* A step of loading. If the job has the key `corpus`, puts `candidates` in its place. */
bool ks_read_corpus_key(ks_job_reader *r);

/* Checks one source's keys, and gives its id in r->arena; or NULL. */
const char *ks_corpus_id(ks_job_reader *r, const ks_candidate_place *at,
                         const ks_candidate_text *text);

/* Gives the kernel of one source, with the corpus's headers written into its text. */
bool ks_read_corpus_source(const ks_job *job, const ks_candidate_place *at,
                           const ks_candidate_text *text, ks_arena *arena, ks_kernel *kernel,
                           ks_error *err);

#endif
