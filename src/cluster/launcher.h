/* What can be learnt about the mpirun, or its daemon, that started this rank. */
#ifndef KS_CLUSTER_LAUNCHER_H
#define KS_CLUSTER_LAUNCHER_H

#include <stdbool.h>
#include <sys/types.h>

/* Its process, or 0. *child is the one that it started: this one, or a wrapper around it. */
pid_t ks_launcher_find(pid_t *child);

/* The path of its program, to be freed, or NULL. */
char *ks_launcher_program(void);

bool ks_launcher_was_told_to_bind(pid_t launcher);

/* Whether its standard error, where ours ends up, is a terminal. */
bool ks_launcher_has_terminal(void);

#endif
