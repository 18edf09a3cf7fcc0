#include "store/claim.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "store/disk.h"
#include "store/publisher.h"
#include "store/results_private.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static uint64_t new_id(void)
{
    uint64_t id = 0;
    if (getrandom(&id, sizeof id, GRND_NONBLOCK) != sizeof id)
        id = ks_mix((uint64_t)(ks_unix_s() * 1e9)) ^ (uint64_t)getpid();
    return id >> 1 | 1; /* positive as an int64, and never 0 */
}

/* Looks only at their starts, so that damage further on can be overwritten. */
static bool check_both_are_ours(const ks_claim *claim, ks_error *err)
{
    ks_h5 *file = NULL;
    ks_journal *journal = NULL;
    bool ours = ks_results_open_file(claim->path, &file, err) &&
                ks_journal_open(claim->journal_path, &journal, err);
    ks_journal_close(journal);
    ks_h5_close(file);
    if (!ours)
        ks_error_append(err, ". It was left as it is: choose another output with -o");
    return ours;
}

static bool make_folder(const char *path, ks_error *err)
{
    char *folder = ks_path_folder(path);
    bool made = ks_make_folders(folder, err);
    free(folder);
    return made;
}

bool ks_claim_take(ks_claim *claim, const char *path, ks_store_mode mode, ks_error *err)
{
    *claim = (ks_claim){.path = ks_follow_links(path), .fd = -1, .head.id = new_id()};
    claim->journal_path = ks_format("%s" KS_JOURNAL_SUFFIX, claim->path);
    if (!ks_path_name(claim->path)[0])
        return ks_fail(err, KS_BAD_INPUT, "'%s' is not a file name; give one with -o", path);
    if (!make_folder(claim->path, err) || !check_both_are_ours(claim, err))
        return false;
    claim->fd = ks_lock_file(claim->journal_path, path, err);
    if (claim->fd < 0 || mode == KS_STORE_OVERWRITE)
        return claim->fd >= 0;
    if (!ks_results_load(claim->path, UINT64_MAX, &claim->previous, err))
        return false;
    const ks_results *previous = claim->previous;
    if (previous && mode == KS_STORE_NEW)
        return ks_fail(err, KS_BAD_INPUT,
                       "%s already exists; choose another output with -o, or give --overwrite",
                       path);
    if (previous && previous->journal) {
        claim->head = ks_journal_head_of(previous->journal);
        claim->end = previous->journal_end;
    } else if (previous) {
        claim->head.base_id = previous->file_id;
    }
    return true;
}

void ks_claim_forget(ks_claim *claim)
{
    ks_results_close(claim->previous);
    claim->previous = NULL;
    claim->head = (ks_journal_head){.id = new_id()};
    claim->end = 0;
}

/* By a rename, so that the name is never unlocked and readers of the old one keep it whole. */
static bool empty_journal(ks_claim *claim, const char *spare_path, ks_error *err)
{
    int fd = ks_lock_file(spare_path, claim->path, err);
    if (fd < 0)
        return false;
    if (rename(spare_path, claim->journal_path) != 0) {
        ks_error_set(err, KS_FAILED, "cannot write %s: %s", claim->journal_path, strerror(errno));
        close(fd);
        return false;
    }
    close(claim->fd);
    claim->fd = fd;
    return true;
}

static bool is_empty(int fd)
{
    return lseek(fd, 0, SEEK_END) == 0;
}

bool ks_claim_commit(ks_claim *claim, ks_error *err)
{
    char *building = ks_format("%s" KS_BUILDING_SUFFIX, claim->path);
    unlink(building);
    bool ok = claim->end > 0 || is_empty(claim->fd) || empty_journal(claim, building, err);
    free(building);
    if (ok && !claim->previous && unlink(claim->path) != 0 && errno != ENOENT)
        return ks_fail(err, KS_FAILED, "cannot remove %s: %s", claim->path, strerror(errno));
    return ok;
}

void ks_claim_release(ks_claim *claim, bool remove_journal)
{
    ks_results_close(claim->previous);
    if (claim->fd >= 0 && (remove_journal || is_empty(claim->fd)))
        unlink(claim->journal_path);
    if (claim->fd >= 0)
        close(claim->fd);
    free(claim->journal_path);
    free(claim->path);
}
