/* Runs jobs' generators for a compiler child, each in a Python that stays for the next request. So
 * generating has a compile's lease, deadline, memory limit and cache. */
#ifndef KS_COMPILER_GENERATOR_H
#define KS_COMPILER_GENERATOR_H

#include "variant/artifact.h"
#include "variant/program.h"

/* The status of an artifact whose generator could not be loaded, which is no variant's fault. */
#define KS_GENERATOR_UNLOADED KS_STATUS_RUNTIME_ERROR

/* A program that asks for a variant, and borrows job and request (job_file/generator.h). */
ks_program ks_generation_program(const ks_job *job, const char *request, ks_arena *arena);
bool ks_is_generation(const ks_program *program);

/* With the status `compiled`, the artifact's binary is what was returned, as a packed text. */
ks_artifact ks_generate(const ks_program *program, const char *scratch, ks_arena *arena);

#endif
