/* The one writer of a results file. Rows go to FILE.journal, and count once they are synced. FILE
 * is built beside its name and renamed, so it always opens. Syncing and building happen in the
 * background: no call but open and close waits for the disk, short of a bounded backlog. */
#ifndef KS_STORE_STORE_H
#define KS_STORE_STORE_H

#include "store/results.h"

typedef struct ks_store ks_store;

typedef enum {
    KS_STORE_RESUME,    /* keep the rows, or refuse, naming what changed */
    KS_STORE_OVERWRITE, /* start again, if the file is ours */
    KS_STORE_NEW,       /* refuse if there is a file */
} ks_store_mode;

/* Locks the file, making its folder if need be. Copies manifest and run. Never touches a file that
 * is not ours, of a newer format, or held by another run (KS_BAD_INPUT). If run is NULL, the caller
 * adds its own. A store closed with no row in it, old or new, and not complete leaves no file. */
ks_store *ks_store_open(const char *path, ks_store_mode mode, const ks_manifest *manifest,
                        const ks_run_info *run, ks_error *err);

/* The same, unless `check` refuses. That comes before anything is changed, and sees what the file
 * held, or NULL if nothing. Its rows number workloads and order parameters by its own manifest,
 * which may differ from the new one's. */
typedef bool ks_store_check(void *context, ks_results *previous, ks_error *err);
ks_store *ks_store_open_if(const char *path, ks_store_mode mode, const ks_manifest *manifest,
                           const ks_run_info *run, ks_store_check *check, void *context,
                           ks_error *err);

/* For ks_text_part_create. The journal's head is on the disk, so other nodes can check it. */
uint64_t ks_store_journal_id(ks_store *store);

/* Each returns the index for rows to use. A device that is already there is not added again. */
int32_t ks_store_add_run(ks_store *store, const ks_run_info *run);
int32_t ks_store_add_device(ks_store *store, const ks_device_info *device);

/* The place of a candidate's parameter among those given at opening, to which it is added if need
 * be. Later rows have *count of them. Not for a run that sets finals. */
size_t ks_store_param(ks_store *store, const ks_param *param, size_t *count);

/* Rows, ranks and finals number workloads and order parameters by the manifest given at opening. A
 * `run` of -1 means the run given at opening. The store works out the metrics that have a text.
 *
 * A row's texts may be references (store/text_part.h) to what is already synced.
 *
 * A row replaces an earlier one of the same workload and parameters whose device is of the same
 * model, or which has no device and the same architecture or none. It also voids the finals of its
 * workload and model. */
bool ks_store_append(ks_store *store, const ks_row *row, ks_error *err);
bool ks_store_add_rank(ks_store *store, const ks_rank_info *rank, ks_error *err);

/* Replaces the finals of one workload and model. Finals are also void once a resume changes the
 * first objective's value for any of their rows. */
bool ks_store_set_finals(ks_store *store, const ks_final *finals, size_t count, ks_error *err);

/* Call often. Reports a background failure, such as a full disk, and starts building FILE when that
 * would take under about 5% of the time. Gives how many of this opening's rows are synced. */
bool ks_store_poll(ks_store *store, uint64_t *synced_rows, ks_error *err);

/* The rows so far are synced without the usual pause for more. The second waits for that. */
void ks_store_hurry(ks_store *store);
bool ks_store_sync(ks_store *store, ks_error *err);

/* Syncs, builds FILE, removes the journal and frees the store. On failure the journal stays, and
 * nothing that was synced is lost. FILE is left as it is if nothing has changed: no row, no finals,
 * the same manifest and `complete`. It then lacks this opening's run, devices and ranks. */
bool ks_store_close(ks_store *store, bool complete, ks_error *err);

/* The same in the background. After the first, only the other three may be called. The last waits
 * if need be, and frees the store. *is_gathered says whether FILE alone has every row. */
void ks_store_begin_close(ks_store *store, bool complete);
bool ks_store_is_closed(ks_store *store); /* never waits */
bool ks_store_end_close(ks_store *store, bool *is_gathered, ks_error *err);

/* Closing is to end that long from now, or by an earlier limit; call it before or after the
 * beginning. The journal is synced in any case. FILE is built only while that is expected to fit.
 * If not, the journal and its parts stay, which is no failure. */
void ks_store_limit_close(ks_store *store, double seconds);

#endif
