#include "store/output_lock.h"

#include "base/file.h"
#include "store/file_writer.h"
#include "store/h5_disk.h"
#include "store/parts_folder.h"
#include "store/results_file.h"
#include "store/system.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Looks only at their starts, so that damage further on can be overwritten. */
static bool check_both_are_ours(const ks_output_lock *lock, ks_error *err)
{
    ks_results_file file = {0};
    ks_journal *journal = NULL;
    bool ours = ks_results_file_open(&file, lock->path, err) &&
                ks_journal_open(lock->journal_path, &journal, err);
    ks_journal_close(journal);
    ks_h5_close(file.h5);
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

bool ks_output_lock_take(ks_output_lock *lock, const char *path, bool overwrite, ks_error *err)
{
    *lock = (ks_output_lock){.path = ks_follow_links(path), .fd = -1, .head.id = ks_new_id()};
    lock->journal_path = ks_format("%s" KS_JOURNAL_SUFFIX, lock->path);
    if (!ks_path_name(lock->path)[0])
        return ks_fail(err, KS_BAD_INPUT, "'%s' is not a file name; give one with -o", path);
    if (!make_folder(lock->path, err) || !check_both_are_ours(lock, err))
        return false;
    lock->owner = ks_owner_claim(lock->path, err);
    if (!lock->owner)
        return false;
    lock->fd = ks_lock_file(lock->journal_path, path, err);
    if (lock->fd < 0 || overwrite)
        return lock->fd >= 0;
    if (!ks_results_load(lock->path, UINT64_MAX, &lock->previous, err))
        return false;
    const ks_journal_extent *journal = lock->previous ? ks_results_journal(lock->previous) : NULL;
    if (journal && journal->has_news) {
        lock->head = journal->head;
        lock->end = journal->end;
    } else if (journal) {
        lock->head.base_id = ks_results_file_of(lock->previous)->journal_id;
    }
    return true;
}

void ks_output_lock_forget(ks_output_lock *lock)
{
    ks_results_close(lock->previous);
    lock->previous = NULL;
    lock->head = (ks_journal_head){.id = ks_new_id()};
    lock->end = 0;
}

/* By a rename, so that the name is never unlocked and readers of the old one keep it whole. */
static bool empty_journal(ks_output_lock *lock, const char *spare_path, ks_error *err)
{
    int fd = ks_lock_file(spare_path, lock->path, err);
    if (fd < 0)
        return false;
    if (rename(spare_path, lock->journal_path) != 0) {
        ks_cannot_write(lock->journal_path, err);
        close(fd);
        return false;
    }
    close(lock->fd);
    lock->fd = fd;
    return true;
}

static bool is_empty(int fd)
{
    return lseek(fd, 0, SEEK_END) == 0;
}

bool ks_output_lock_commit(ks_output_lock *lock, ks_error *err)
{
    if (!ks_owner_check(lock->owner, err) ||
        (lock->previous && !ks_results_check_parts(lock->previous, err)))
        return false;
    char *building = ks_format("%s" KS_BUILDING_SUFFIX, lock->path);
    unlink(building);
    bool ok = lock->end > 0 || is_empty(lock->fd) || empty_journal(lock, building, err);
    free(building);
    if (ok && lock->end == 0)
        ks_parts_remove(lock->path, NULL);
    if (ok && !lock->previous && unlink(lock->path) != 0 && errno != ENOENT)
        return ks_fail(err, KS_FAILED, "cannot remove %s: %s", lock->path, strerror(errno));
    return ok && ks_disk_recover(lock->path, err);
}

void ks_output_lock_remove_journal(ks_output_lock *lock, const ks_deadline *deadline)
{
    if (!ks_owner_check(lock->owner, &(ks_error){0}))
        return;
    unlink(lock->journal_path);
    ks_parts_remove(lock->path, deadline);
    close(lock->fd);
    lock->fd = -1;
}

void ks_output_lock_release(ks_output_lock *lock, bool remove_journal)
{
    ks_results_close(lock->previous);
    if (lock->fd >= 0 && remove_journal)
        ks_output_lock_remove_journal(lock, NULL);
    if (lock->fd >= 0 && is_empty(lock->fd) && ks_owner_check(lock->owner, &(ks_error){0}))
        unlink(lock->journal_path);
    if (lock->fd >= 0)
        close(lock->fd);
    ks_owner_release(lock->owner);
    free(lock->journal_path);
    free(lock->path);
}
