/* The program that feeds a served job. Its lines are read only as fast as their variants can be
 * started, and each variant is answered once: from the file if it is there. */
#ifndef KS_SWEEP_CLIENT_H
#define KS_SWEEP_CLIENT_H

#include "sweep/answers.h"
#include "sweep/proposer.h"

#include <poll.h>

typedef struct ks_client ks_client;

/* Borrows all it is given. */
ks_client *ks_client_create(const ks_prepared_job *job, const ks_lanes *lanes,
                            const ks_scheduler *scheduler, ks_proposer *proposer,
                            const ks_sweep_options *options, ks_error *err);

/* Accepts NULL. Sends the lines that are left, unless nobody takes them for patience_s. */
void ks_client_destroy(ks_client *client, uint64_t synced_rows, double patience_s);

/* Takes note of an earlier run's row that stands. The first parameter of a candidate is its id. */
bool ks_client_remember(ks_client *client, const ks_answered_row *row, ks_error *err);

typedef enum {
    KS_CLIENT_WAIT,
    KS_CLIENT_AGAIN,
    KS_CLIENT_TASK,
    KS_CLIENT_REVIEW,
    KS_CLIENT_UNREVIEWED, /* the client has left without judging `reviewed` */
    KS_CLIENT_FAILED
} ks_client_news;

typedef struct {
    ks_client_news news;
    ks_task task; /* to start, at this point; the proposer has admitted it */
    const uint32_t *point;
    ks_task *reviewed;
    ks_review review; /* good until the next call */
} ks_client_step;

/* Without has_room it starts no task. */
ks_client_step ks_client_next(ks_client *client, bool has_room, ks_error *err);

/* Shows the client a row that is not stored yet. */
void ks_client_ask(ks_client *client, ks_task *task, const ks_row *row, const char *log);

/* Each task gets one of these two. The row is stored, unless it was only to be compiled. */
bool ks_client_answer(ks_client *client, const ks_task *task, const ks_row *row, const char *log,
                      ks_error *err);
void ks_client_give_up(ks_client *client, const ks_task *task);

/* Sends what it can, and says whether any lines wait for rows. Fails once nobody listens. */
bool ks_client_flush(ks_client *client, uint64_t synced_rows, bool *is_waiting, ks_error *err);

struct pollfd ks_client_pollfd(const ks_client *client); /* ignored by poll, if it is not needed */

#endif
