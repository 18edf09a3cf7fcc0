/* Under `ulimit -u` or a control group's pids.max, a process or thread may fail to start, in us or
 * in any tool that we run. That is never a variant's fault. */
#ifndef KS_PROCESS_ROOM_H
#define KS_PROCESS_ROOM_H

#include "base/error.h"

/* Whether a message or a log may tell of such a failure. Tools give no code for it, and a source
 * may print any words, so only ks_has_room can confirm it. */
bool ks_may_lack_room(const char *text);

/* Whether there is room now for the few processes that one compile needs. If not, err says what to
 * do. It finds out by starting as many threads. */
bool ks_has_room(ks_error *err);

#endif
