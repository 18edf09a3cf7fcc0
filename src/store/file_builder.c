#include "store/file_builder.h"

#include "store/file_writer.h"
#include "store/h5_disk.h"
#include "store/journal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { USUAL_APPEND_BYTES = 256 << 20, SMALL_TABLE_BYTES = 1 << 20 };

typedef struct {
    const ks_build_order *order;
    const atomic_bool *cancelled;
    ks_results *source;
    ks_row_shapes shapes;
} builder;

bool ks_build_appends(const char *path)
{
    const char *setting = getenv("KSWEEP_APPEND_BYTES");
    long long least = setting && *setting ? strtoll(setting, NULL, 10) : USUAL_APPEND_BYTES;
    struct stat status;
    /* Another name of the file, as a backup may be, must keep what it has. */
    return stat(path, &status) == 0 && status.st_size >= least && status.st_nlink == 1;
}

static bool check_source(const ks_build_order *order, const ks_results *source, ks_error *err)
{
    ks_journal_extent journal = source ? *ks_results_journal(source) : (ks_journal_extent){0};
    bool has_journal = journal.head.id == order->journal_id && journal.end == order->journal_bytes;
    if (has_journal && (ks_results_file_of(source)->h5 || !order->needs_file))
        return true;
    return ks_fail(err, KS_BAD_INPUT,
                   "%s%s was removed or changed during the run; run again to measure what was lost",
                   order->path, has_journal ? "" : KS_JOURNAL_SUFFIX);
}

static bool load(builder *build, ks_error *err)
{
    const ks_build_order *order = build->order;
    if (build->cancelled && *build->cancelled)
        return ks_fail(err, KS_STOPPED, "the build was given up");
    if (build->source)
        return !build->shapes.is_outgrown ||
               ks_row_shapes_survey(&build->shapes, build->source, build->cancelled, err);
    if (!ks_results_load_unless(order->path, order->journal_bytes, build->cancelled, &build->source,
                                err) ||
        !check_source(order, build->source, err))
        return false;
    ks_row_shapes_free(&build->shapes);
    build->shapes = ks_row_shapes_of(&ks_results_contents(build->source)->manifest);
    return ks_row_shapes_survey(&build->shapes, build->source, build->cancelled, err);
}

/* Whether the file's rows have the parameters, metrics and objectives that they would get now. */
static bool scores_stand(const ks_manifest *old, const ks_manifest *fresh)
{
    bool same =
        old->param_count == fresh->param_count && old->constant_count == fresh->constant_count &&
        old->metric_count == fresh->metric_count && old->objective_count == fresh->objective_count;
    for (size_t i = 0; same && i < old->metric_count; i++)
        same = strcmp(old->metrics[i].name, fresh->metrics[i].name) == 0 &&
               strcmp(old->metrics[i].text, fresh->metrics[i].text) == 0;
    for (size_t i = 0; same && i < old->objective_count; i++)
        same = strcmp(old->objectives[i].text, fresh->objectives[i].text) == 0;
    for (size_t i = 0; same && i < old->constant_count; i++) {
        same = strcmp(old->constants[i].name, fresh->constants[i].name) == 0;
        for (size_t w = 0; same && w < old->workload_count; w++)
            same = ks_value_same(old->workloads[w].constants[i], fresh->workloads[w].constants[i]);
    }
    return same;
}

/* The columns that are dropped stay in the file, so it is built anew once a third of it is unused.
 */
static bool is_wasteful(const char *path, const ks_results_file *old)
{
    struct stat status;
    return stat(path, &status) != 0 ||
           (uint64_t)status.st_size > ks_h5_used_bytes(old->h5) / 2 * 3 + SMALL_TABLE_BYTES;
}

static bool may_keep(const builder *build, ks_keep keep)
{
    const ks_results_file *old = ks_results_file_of(build->source);
    if (keep == KS_KEEP_NOTHING)
        return true;
    if (!old->h5 || strcmp(old->schema->text, ks_own_schema()->text) != 0)
        return false;
    if (keep == KS_KEEP_TEXTS)
        return !is_wasteful(build->order->path, old);
    return ks_first_journal_row(build->source) == old->contents.row_count &&
           scores_stand(&old->contents.manifest, &ks_results_contents(build->source)->manifest);
}

typedef enum { BUILT, FAILED, UNSUITED, IN_USE } outcome;

static outcome attempt(builder *build, ks_keep keep, ks_error *err)
{
    if (!load(build, err) || !ks_owner_check(build->order->owner, err))
        return FAILED;
    if (!may_keep(build, keep))
        return UNSUITED;
    const ks_build_order *order = build->order;
    ks_file_plan plan = {
        .path = order->path,
        .guard = {build->cancelled, order->owner},
        .keep = keep,
        .contents = ks_results_contents(build->source),
        .old = keep == KS_KEEP_NOTHING ? NULL : &ks_results_file_of(build->source)->contents,
        .shapes = &build->shapes,
        .scorer = ks_results_scorer(build->source),
        .journal_id = order->journal_id,
        .journal_bytes = order->journal_bytes,
        .complete = order->complete,
    };
    ks_file_writer *writer = ks_file_writer_create(&plan);
    outcome result = FAILED;
    if (ks_file_writer_add(writer, &(ks_row_source){.results = build->source}, err)) {
        ks_file_writer_end_rows(writer);
        ks_results_close(build->source); /* whose lock would keep the commit out */
        build->source = NULL;
        result = ks_file_writer_commit(writer, err) ? BUILT : FAILED;
    }
    if (result == FAILED && ks_file_writer_has_declined(writer))
        result = build->source ? UNSUITED : IN_USE;
    ks_file_writer_destroy(writer);
    return result == UNSUITED && build->shapes.is_outgrown ? attempt(build, keep, err) : result;
}

bool ks_build_file(const ks_build_order *order, const atomic_bool *cancelled, ks_error *err)
{
    builder build = {.order = order, .cancelled = cancelled};
    bool appends = ks_build_appends(order->path) && ks_disk_is_free(order->path, cancelled);
    outcome result = appends ? attempt(&build, KS_KEEP_ALL, err) : IN_USE;
    if (result == UNSUITED)
        result = attempt(&build, KS_KEEP_TEXTS, err);
    if (result == UNSUITED || result == IN_USE)
        result = attempt(&build, KS_KEEP_NOTHING, err);
    ks_results_close(build.source);
    ks_row_shapes_free(&build.shapes);
    return result == BUILT;
}
