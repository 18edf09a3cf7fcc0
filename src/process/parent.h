/* The parent process, seen from a child that is this same program. */
#ifndef KS_PROCESS_PARENT_H
#define KS_PROCESS_PARENT_H

#include "process/child.h"

/* Call first. Closes what the child inherited, MPI's sockets among it, and offers the child to the
 * out-of-memory killer ahead of its rank. False when this process is nobody's child. */
bool ks_parent_attach(void);

/* From now on the kernel kills this process when its parent ends, even mid-call in a driver. */
void ks_parent_die_with(void);

/* Waits for a frame, whose bytes go in storage. False when the parent has gone. */
bool ks_parent_receive(ks_buf *storage, ks_frame *frame);
void ks_parent_send(uint32_t tag, ks_bytes body);

/* Waits up to wait_s for the parent to go, and says whether it has. */
bool ks_parent_gone(double wait_s);

#endif
