/* FILE.owner says which run writes FILE, since a file system's locks may reach one node only, or
 * not exist. It is made exclusively, locked, and rewritten every second as a sign of life. */
#ifndef KS_STORE_OWNER_H
#define KS_STORE_OWNER_H

#include "base/error.h"

typedef struct ks_owner ks_owner;

/* Borrows the path of FILE. A living owner is KS_BAD_INPUT, which names it. A dead one is replaced:
 * at once if it ran on this host, and otherwise after some seconds of silence. */
ks_owner *ks_owner_claim(const char *path, ks_error *err);
void ks_owner_release(ks_owner *owner); /* accepts NULL */

/* Fails if another run has taken this one for dead. Call it before each step that changes FILE, its
 * journal or its parts. Safe in any thread, and true of NULL. */
bool ks_owner_check(const ks_owner *owner, ks_error *err);

#endif
