/* Watches the memory of this process and all that it has started, against a limit past which the
 * kernel or Slurm would kill one of them. It looks more often the nearer they come. */
#ifndef KS_COMPILER_MEMORY_WATCH_H
#define KS_COMPILER_MEMORY_WATCH_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct ks_memory_watch ks_memory_watch;

/* `compilers` may all be growing at once. */
ks_memory_watch *ks_memory_watch_create(double limit_mb, size_t compilers);
void ks_memory_watch_destroy(ks_memory_watch *watch); /* accepts NULL */

/* Looks, if that is due. Returns how much must be freed now, with `busy` compilers at work, or 0.
 */
double ks_memory_watch_excess_mb(ks_memory_watch *watch, size_t busy);

/* Whether the last look left room for another compiler. Accepts NULL, for no limit. */
bool ks_memory_watch_has_room(const ks_memory_watch *watch);

/* Ready when a look is due. */
struct pollfd ks_memory_watch_pollfd(const ks_memory_watch *watch);

#endif
