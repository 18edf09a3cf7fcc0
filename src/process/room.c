#include "process/room.h"

#include <pthread.h>
#include <string.h>

/* A compiler child with its watcher, a shell, nvcc, another shell, gcc, collect2 and ld. */
enum { TASKS_OF_A_COMPILE = 8, STACK_BYTES = 1 << 18 };

bool ks_may_lack_room(const char *text)
{
    static const char *const marks[] = {"Resource temporarily unavailable", "Cannot fork",
                                        "can't fork", "fork failed", "can't start new thread",
                                        "pthread_create failed",
                                        /* nvcc does not say why a fork of its own has failed. */
                                        "host compiler properties", "gave no reason"};
    for (size_t i = 0; i < KS_COUNT(marks); i++)
        if (strstr(text, marks[i]))
            return true;
    return false;
}

static void *wait_at(void *gate)
{
    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
    return NULL;
}

bool ks_has_room(ks_error *err)
{
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    pthread_t threads[TASKS_OF_A_COMPILE];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_mutex_lock(&gate);
    size_t count = 0;
    while (count < KS_COUNT(threads) &&
           pthread_create(&threads[count], &attributes, wait_at, &gate) == 0)
        count++;
    pthread_mutex_unlock(&gate);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_attr_destroy(&attributes);
    return count == KS_COUNT(threads) ||
           ks_fail(err, KS_FAILED,
                   "too few processes and threads may be started here; raise `ulimit -u` or the "
                   "control group's pids.max, or end other processes of yours");
}
