#include "formats/export/parquet.h"

#include "base/embedded.h"
#include "base/file.h"
#include "formats/export/destination.h"
#include "language/python.h"
#include "process/child.h"
#include "process/scratch.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SCRIPT "to_parquet.py"

enum { SIDES = 2, COPY_BYTES = 1 << 16 };

typedef struct {
    const ks_export_options *options;
    size_t sides;
    bool is_table;
    ks_destination *outputs[SIDES];
    char *scratch;
    ks_arena arena;
} packer;

static bool matches(const char *path, const char *pattern)
{
    return path && fnmatch(pattern, path, FNM_CASEFOLD) == 0;
}

bool ks_wants_parquet(const ks_export_options *options)
{
    bool wants = false;
    for (size_t side = 0; side < SIDES; side++)
        wants = wants || matches(options->paths[side], "*.parquet") ||
                matches(options->paths[side], "*.parquet.gz");
    return wants;
}

static bool open_outputs(packer *self, ks_error *err)
{
    const ks_export_options *options = self->options;
    if (!self->is_table && !options->format->rewrites_source)
        return ks_fail(err, KS_BAD_INPUT,
                       "the format %s is no table, so it cannot be Parquet; name another output",
                       options->format->name);
    for (size_t side = 0; side < self->sides; side++)
        if (!matches(options->paths[side], "*.parquet"))
            return ks_fail(err, KS_BAD_INPUT,
                           "for Parquet, every output needs a name that ends in .parquet; the file "
                           "is compressed already");
    for (size_t side = 0; side < self->sides; side++)
        if (!(self->outputs[side] = ks_destination_open(options->paths[side], err)))
            return false;
    return self->sides == 1 || !ks_destination_same_place(self->outputs[0], self->outputs[1]) ||
           ks_fail(err, KS_BAD_INPUT, "the two sides of a split need different outputs");
}

static const char *path_of(packer *self, size_t side, const char *suffix)
{
    return ks_arena_format(&self->arena, "%s/%zu%s", self->scratch, side, suffix);
}

/* With no sides it only tries whether it can run. A failure is the last line that it printed. */
static bool run_script(packer *self, size_t sides, ks_error *err)
{
    const char *argv[4 + SIDES] = {ks_python_program(),
                                   ks_arena_format(&self->arena, "%s/" SCRIPT, self->scratch),
                                   self->is_table ? "table" : "records"};
    for (size_t side = 0; side < sides; side++)
        argv[3 + side] = path_of(self, side, ".jsonl");
    ks_buf printed = {0};
    ks_child_end end;
    bool ran = ks_child_run(&(ks_child_options){.argv = argv}, &printed, &end, err);
    char *rest = ks_buf_keep(&printed, &self->arena);
    if (!ran || (!end.status && !end.signal))
        return ran;
    const char *last = end.text;
    for (const char *line; (line = strsep(&rest, "\n"));)
        last = line[0] ? line : last;
    return ks_fail(err, KS_FAILED, "%s: %s", argv[0], last);
}

static bool find_pyarrow(packer *self, ks_error *err)
{
    const char *script = ks_embedded(SCRIPT);
    if (!(self->scratch = ks_scratch_make(err)) ||
        !ks_file_write(ks_arena_format(&self->arena, "%s/" SCRIPT, self->scratch),
                       (ks_bytes){script, strlen(script)}, err))
        return false;
    if (run_script(self, 0, err))
        return true;
    ks_error_prefix(err, "Parquet is written by Python's pyarrow, which cannot be loaded");
    ks_error_append(err, "; run 'pip install pyarrow', or set KSWEEP_PYTHON to a Python that has "
                         "it, or export to a .jsonl file");
    return false;
}

static bool deliver(packer *self, size_t side, ks_error *err)
{
    const char *path = path_of(self, side, ".parquet");
    FILE *file = fopen(path, "rbe");
    char *bytes = ks_arena_alloc(&self->arena, COPY_BYTES, 1);
    bool ok = true;
    while (ok && file && !feof(file) && !ferror(file))
        ok = ks_destination_write(self->outputs[side],
                                  (ks_bytes){bytes, fread(bytes, 1, COPY_BYTES, file)}, err);
    if (!file || ferror(file))
        ok = ks_fail(err, KS_FAILED, "cannot read %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    return ok && ks_destination_finish(self->outputs[side], err);
}

static bool pack(packer *self, ks_export_report *report, ks_error *err)
{
    ks_export_options lines = *self->options;
    lines.format = self->is_table ? ks_format_find("jsonl", err) : lines.format;
    for (size_t side = 0; side < self->sides; side++)
        lines.paths[side] = path_of(self, side, ".jsonl");
    bool ok = ks_export(&lines, report, err) && run_script(self, self->sides, err);
    for (size_t side = 0; ok && side < self->sides; side++)
        ok = deliver(self, side, err);
    for (size_t side = 0; ok && side < self->sides; side++)
        ok = ks_destination_commit(self->outputs[side], err);
    return ok;
}

bool ks_export_parquet(const ks_export_options *options, ks_export_report *report, ks_error *err)
{
    *report = (ks_export_report){0};
    packer self = {.options = options,
                   .sides = options->paths[1] ? SIDES : 1,
                   .is_table = options->format->takes_texts};
    ks_scratch_remove_stale();
    bool ok = open_outputs(&self, err) && find_pyarrow(&self, err) && pack(&self, report, err);
    for (size_t side = 0; side < SIDES; side++)
        ks_destination_close(self.outputs[side]);
    if (self.scratch)
        ks_remove_tree(self.scratch);
    free(self.scratch);
    ks_arena_free(&self.arena);
    return ok;
}
