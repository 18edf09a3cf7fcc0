/* A rank's fork server: a program that is slow to start, such as Python with PyTorch, and that is
 * therefore started once. The rank's children have it forked, through a socket called its door.
 *
 * Whoever knocks sends three descriptors: for the new process's frames, for its output, and for its
 * keeper. The keeper writes the process's number to the third, and its status once it has ended. It
 * kills the process's group when that descriptor is shut, so nothing outlives the one who asked.
 * If a fork fails, the number is minus its errno. */
#ifndef KS_PROCESS_FORK_SERVER_H
#define KS_PROCESS_FORK_SERVER_H

#include "process/child.h"

/* These four are the rank's. There is one server at most. */
bool ks_fork_server_start(const char *const *argv, ks_error *err);
void ks_fork_server_stop(void);
int ks_fork_server_door(void);           /* for ks_child_options; 0 without a server */
bool ks_fork_server_runs(ks_error *err); /* false if it has died */

/* These are for a child that was given the door. */
ks_child *ks_fork(ks_error *err);
long ks_forked_pid(void); /* of the last that it asked for, or 0. Safe in any thread. */

#endif
