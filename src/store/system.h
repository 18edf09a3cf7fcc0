/* What the store needs from the operating system. */
#ifndef KS_STORE_SYSTEM_H
#define KS_STORE_SYSTEM_H

#include "base/error.h"

#include <pthread.h>
#include <stdint.h>

/* A run that was just killed holds its locks until its last write has returned. */
#define KS_LOCK_PATIENCE_S 1.0
#define KS_LOCK_RETRY_S 0.02

#define KS_IN_USE " is in use by another run of ksweep"
#define KS_IN_USE_ADVICE "; wait for that to end, or choose another output with -o"

bool ks_is_still_named(int fd, const char *path);

/* Opens a file, making it if need be, and holds its flock, which is all that the first release
 * heeds, until the descriptor closes or the process dies. Returns the descriptor, or -1. A file
 * that another holds is KS_BAD_INPUT, which names `label`. */
int ks_lock_file(const char *path, const char *label, ks_error *err);

uint64_t ks_new_id(void); /* random, positive as an int64, and never 0 */

/* A time by ks_now_s, which another thread may bring forward. */
typedef struct {
    _Atomic double at_s;
} ks_deadline;

double ks_time_left_s(const ks_deadline *deadline); /* infinite for NULL */

#define KS_GRACE_S 0.5                      /* that tidying up may take past a deadline */
enum { KS_FREED_IN_GRACE_BYTES = 1 << 30 }; /* of files that are removed or cut */

char *ks_follow_links(const char *path); /* which need not exist; the caller frees the result */

bool ks_cannot_write(const char *path, ks_error *err); /* fails, with the reason in errno */

/* Makes lasting that a file in this file's folder was made, renamed or removed. */
void ks_sync_folder_of(const char *path);

/* Starts a thread that takes no signal. So a file size limit is an error to it, not a death. */
bool ks_start_thread(pthread_t *thread, void *(*run)(void *), void *argument, ks_error *err);

#endif
