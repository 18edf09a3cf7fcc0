/* Decides which rank compiles what, and which measures what. It does no I/O and reads no clock, so
 * a simulation can drive it. Its items, and the jobs that own them, are opaque.
 *
 * Compiles are leased one to a free compiler, anywhere, the longest first: none waits behind
 * another while a core is idle, and the run ends on short ones. Measurements are leased to each
 * device a tenth of a second's worth at a time, and fewer as the queue runs dry. */
#ifndef KS_SWEEP_SCHEDULER_H
#define KS_SWEEP_SCHEDULER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { KS_ANY_RANK = -1, KS_NO_MODEL = -1 };

typedef struct ks_scheduler ks_scheduler;

typedef struct {
    size_t compilers;
    int model; /* of its device, from 0, or KS_NO_MODEL */
} ks_rank_powers;

typedef struct {
    const ks_rank_powers *ranks;
    size_t rank_count;
    double silence_s; /* after which a rank loses its leases */
    /* How long a compile is likely to take, on any scale. NULL keeps compiles in order. */
    double (*expected)(void *context, const void *item);
    void *context;
    int own_rank; /* which is never silent, like one without powers */
    uint64_t first_ticket;
} ks_scheduler_options;

ks_scheduler *ks_scheduler_create(const ks_scheduler_options *options, double now_s);
void ks_scheduler_destroy(ks_scheduler *scheduler); /* accepts NULL */

/* An urgent compile goes first, and is not held back. */
void ks_scheduler_add_compile(ks_scheduler *scheduler, void *owner, void *item, bool urgent);

/* Work for one rank goes to others of its model if that rank is lost. */
void ks_scheduler_add_measure(ks_scheduler *scheduler, void *owner, void *item, int model,
                              int rank);

/* Drops an owner's items. Those that are leased keep their rank busy until they are finished. */
void ks_scheduler_forget(ks_scheduler *scheduler, const void *owner);

/* Whether a compiler is about to lack work, while no device has much waiting. */
bool ks_scheduler_wants_work(const ks_scheduler *scheduler);

/* Whether its queues have room for another variant of this model, beside `pending` in all. */
bool ks_scheduler_has_room(const ks_scheduler *scheduler, int model, size_t pending);

typedef struct {
    enum { KS_LEASE_COMPILE, KS_LEASE_MEASURE } kind;
    int rank;
    uint64_t ticket;
    void *owner, *item;
} ks_lease;

/* The next lease to send, if any. hold_compiles is for when finished ones are piling up. */
bool ks_scheduler_next(ks_scheduler *scheduler, bool hold_compiles, ks_lease *lease);

/* Ends a lease, and returns it. Its item is NULL if it was taken away or forgotten. busy_s may be
 * NaN. */
ks_lease ks_scheduler_finish(ks_scheduler *scheduler, uint64_t ticket, double busy_s);

/* Returns true for a rank that had been given up, and now gets work again. */
bool ks_scheduler_heard(ks_scheduler *scheduler, int rank, double now_s);

/* Takes the leases from a rank that has fallen silent, and returns it; or KS_ANY_RANK. */
int ks_scheduler_expire(ks_scheduler *scheduler, double now_s);
bool ks_scheduler_is_silent(const ks_scheduler *scheduler, int rank);

/* The rank's device is given up for good. It goes on compiling. */
void ks_scheduler_retire(ks_scheduler *scheduler, int rank);
int ks_scheduler_model_of(const ks_scheduler *scheduler, int rank); /* KS_NO_MODEL from then on */

uint64_t ks_scheduler_next_ticket(const ks_scheduler *scheduler);

/* These count only what still works. */
size_t ks_scheduler_compilers(const ks_scheduler *scheduler);
size_t ks_scheduler_devices(const ks_scheduler *scheduler, int model);
int ks_scheduler_device_rank(const ks_scheduler *scheduler, int model, size_t which);

#endif
