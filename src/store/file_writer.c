#include "store/file_writer.h"

#include "store/catalog_h5.h"
#include "store/journal.h"
#include "store/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct ks_file_writer {
    const char *path;
    ks_write_guard guard;
    char *building; /* NULL if it appends, or once that is renamed */
    ks_h5 *file;
    ks_row_writer *rows;
};

static void create_beside(ks_file_writer *writer)
{
    writer->building = ks_format("%s" KS_BUILDING_SUFFIX, writer->path);
    unlink(writer->building);
    ks_h5 *file = writer->file = ks_h5_create(writer->building, writer->path, writer->guard);
    struct stat status;
    if (stat(writer->path, &status) == 0 && status.st_size > 0)
        chmod(writer->building, status.st_mode & ACCESSPERMS);
    ks_h5_set_attribute(file, "format", ks_string("ksweep"));
    ks_h5_set_attribute(file, "format_version", ks_int(KS_FORMAT_VERSION));
    /* A string of fixed length, because only those are under a checksum. */
    const char *schema = ks_own_schema()->text;
    ks_h5_spec spec = {KS_H5_CHARS, strlen(schema) + 1,
                       .meaning = "the columns and tables that ksweep wrote"};
    ks_h5_write(file, KS_SCHEMA_PATH, spec, schema, KS_H5_SCALAR);
}

ks_file_writer *ks_file_writer_create(const ks_file_plan *plan)
{
    ks_file_writer *writer = ks_alloc(1, sizeof *writer);
    writer->path = plan->path;
    writer->guard = plan->guard;
    if (plan->keep == KS_KEEP_NOTHING)
        create_beside(writer);
    else
        writer->file = ks_h5_append(plan->path, plan->guard);
    ks_h5 *file = writer->file;
    ks_h5_set_attribute(file, "complete", ks_int(plan->complete));
    ks_h5_set_attribute(file, "journal_id", ks_int((int64_t)plan->journal_id));
    ks_h5_set_attribute(file, "journal_bytes", ks_int((int64_t)plan->journal_bytes));
    ks_catalog_write(file, plan->contents, plan->old);
    writer->rows =
        ks_row_writer_create(file, plan->keep, plan->contents, plan->shapes, plan->scorer);
    return writer;
}

bool ks_file_writer_add(ks_file_writer *writer, const ks_row_source *source, ks_error *err)
{
    return ks_row_writer_add(writer->rows, source, err);
}

void ks_file_writer_end_rows(ks_file_writer *writer)
{
    if (writer->rows)
        ks_row_writer_close(writer->rows);
    writer->rows = NULL;
}

bool ks_file_writer_commit(ks_file_writer *writer, ks_error *err)
{
    bool is_finished = ks_h5_finish(writer->file, err);
    if (!ks_owner_check(writer->guard.owner, err) || !is_finished)
        return false;
    if (!writer->building)
        return true;
    if (rename(writer->building, writer->path) != 0)
        return ks_cannot_write(writer->path, err);
    free(writer->building);
    writer->building = NULL;
    ks_sync_folder_of(writer->path);
    return true;
}

bool ks_file_writer_has_declined(const ks_file_writer *writer)
{
    return ks_h5_has_declined(writer->file);
}

void ks_file_writer_destroy(ks_file_writer *writer)
{
    ks_file_writer_end_rows(writer);
    ks_h5_close(writer->file);
    /* A stop must not wait for gigabytes to be freed. The next run does that, as after a kill. */
    struct stat status;
    bool is_left = writer->building && writer->guard.cancelled && *writer->guard.cancelled &&
                   stat(writer->building, &status) == 0 && status.st_size > KS_FREED_IN_GRACE_BYTES;
    if (writer->building && !is_left && ks_owner_check(writer->guard.owner, &(ks_error){0}))
        unlink(writer->building);
    free(writer->building);
    free(writer);
}
