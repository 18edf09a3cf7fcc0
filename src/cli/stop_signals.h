/* The signals that stop a sweep: SIGINT, SIGTERM and SIGUSR1. */
#ifndef KS_CLI_STOP_SIGNALS_H
#define KS_CLI_STOP_SIGNALS_H

#include <signal.h>

/* Gives where the latest is noted. The process ends within ten seconds of the first, whatever it
 * is doing: all that has been counted is in the journal by then. */
const volatile sig_atomic_t *ks_catch_stop_signals(void);

/* Until this is called there is nothing to save, so SIGINT and SIGTERM end the process at once. */
void ks_sweep_has_begun(void);

#endif
