/* Asks a compiler what a source leaves undefined, and with which guesses it compiles. */
#ifndef KS_CLI_INIT_TRIALS_H
#define KS_CLI_INIT_TRIALS_H

#include "job_file/starter/outline.h"

/* Changes the outline's knobs, headers and options. Gives NULL if its first variant then compiles,
 * and else the reason. */
const char *ks_run_trials(ks_outline *outline, ks_arena *arena);

#endif
