#include "sweep/answers.h"

#include "base/file.h"
#include "base/map.h"
#include "job_file/words.h"
#include "variant/columns.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ks_answers {
    const ks_prepared_job *job;
    ks_lines *lines;
    ks_buf line;
    ks_buf held; /* for each line, the rows that it waits for, and its text */
    uint64_t rows;
    FILE *scratch; /* for each kept row, its size and its members */
    uint64_t scratch_bytes;
    ks_map kept; /* to places in that */
    ks_arena arena;
};

static bool fail_scratch(ks_error *err)
{
    return ks_fail(err, KS_FAILED, "cannot use a temporary file: %s", strerror(errno));
}

ks_answers *ks_answers_create(const ks_prepared_job *job, ks_lines *lines, ks_error *err)
{
    ks_answers self = {job, lines, .scratch = tmpfile()};
    return self.scratch || fail_scratch(err) ? ks_copy(&self, sizeof self) : NULL;
}

void ks_answers_destroy(ks_answers *self)
{
    if (!self)
        return;
    fclose(self->scratch);
    ks_buf_free(&self->line);
    ks_buf_free(&self->held);
    ks_map_free(&self->kept);
    ks_arena_free(&self->arena);
    free(self);
}

ks_buf *ks_answers_begin(ks_answers *self, const ks_value *id)
{
    ks_buf_truncate(&self->line, 0);
    ks_emit_open(&self->line, NULL, '{');
    ks_emit_value(&self->line, "id", id ? *id : ks_float(NAN));
    return &self->line;
}

static void emit_columns(ks_buf *out, const ks_row *row, ks_arena *arena)
{
    for (const ks_column *column = ks_columns; column < ks_columns + KS_COLUMN_COUNT; column++) {
        /* These are numbers of the file's own. */
        if (ks_find_word("workload device run candidate_key", column->name))
            continue;
        for (size_t lane = 0; lane < column->lanes; lane++)
            ks_emit_value(out, ks_column_lane_name(column, lane, arena),
                          ks_column_value(column, lane, row));
    }
}

static void emit_row(ks_answers *self, ks_buf *out, const ks_answered_row *item)
{
    const ks_job *job = self->job->job;
    const ks_row *row = item->row;
    ks_arena_reset(&self->arena);
    ks_emit_text(out, "workload", job->workloads[item->lane->workload].name);
    ks_emit_text(out, "device", item->lane->model->limits.name);
    ks_emit_text(out, "device_kind", item->lane->model->limits.kind);
    emit_columns(out, row, &self->arena);
    ks_emit_object(out, "params", item->params);
    ks_emit_open(out, "metrics", '{');
    const double *metrics = ks_scorer_metrics(self->job->scorer, row);
    for (size_t i = 0; i < job->metric_count; i++)
        ks_emit_number(out, job->metrics[i].name, metrics[i]);
    ks_emit_close(out, '}');
    ks_emit_open(out, "samples_ms", '[');
    for (size_t i = 0; i < row->sample_count; i++)
        ks_emit_number(out, NULL, row->samples_ms[i]);
    ks_emit_close(out, ']');
    ks_emit_text(out, "log", item->log);
}

void ks_answers_add_row(ks_answers *self, const ks_answered_row *row)
{
    emit_row(self, &self->line, row);
    if (row->outputs[0])
        ks_emit_text(&self->line, "outputs", row->outputs);
}

void ks_answers_add_devices(ks_answers *self, const ks_lanes *lanes)
{
    ks_buf *out = &self->line;
    ks_emit_open(out, "models", '[');
    for (size_t i = 0; i < lanes->model_count; i++) {
        const ks_device_info *device = &lanes->models[i].limits;
        ks_emit_open(out, NULL, '{');
        ks_emit_text(out, "name", device->name);
        ks_emit_text(out, "kind", device->kind);
        ks_emit_text(out, "driver", device->driver);
        ks_emit_value(out, "arch", ks_int(device->arch));
        ks_emit_value(out, "multiprocessors", ks_int(device->multiprocessors));
        ks_emit_value(out, "memory_bytes", ks_int(device->memory_bytes));
        ks_emit_value(out, "max_threads_per_block", ks_int(device->max_threads_per_block));
        ks_emit_value(out, "max_shared_bytes", ks_int(device->max_shared_bytes));
        ks_emit_close(out, '}');
    }
    ks_emit_close(out, ']');
}

bool ks_answers_keep(ks_answers *self, ks_key key, const ks_answered_row *row, ks_error *err)
{
    ks_buf members = {0};
    ks_buf record = {0};
    emit_row(self, &members, row);
    ks_put_u64(&record, members.size);
    ks_buf_add(&record, members.data, members.size);
    bool ok = ks_write_all(fileno(self->scratch), record.data, record.size) || fail_scratch(err);
    ks_map_put(&self->kept, key, self->scratch_bytes);
    self->scratch_bytes += record.size;
    ks_buf_free(&members);
    ks_buf_free(&record);
    return ok;
}

bool ks_answers_has_kept(const ks_answers *self, ks_key key)
{
    return ks_map_get(&self->kept, key) != KS_ABSENT;
}

bool ks_answers_add_kept(ks_answers *self, ks_key key, ks_error *err)
{
    int file = fileno(self->scratch);
    uint64_t place = ks_map_get(&self->kept, key);
    uint64_t size = 0;
    ks_buf_add_text(&self->line, ", ");
    return (ks_read_at(file, &size, sizeof size, place) &&
            ks_read_at(file, ks_buf_extend(&self->line, size), size, place + sizeof size)) ||
           fail_scratch(err);
}

void ks_answers_end(ks_answers *self, bool follows_row)
{
    self->rows += follows_row;
    ks_buf_add_text(&self->line, "}\n");
    ks_put_u64(&self->held, self->rows);
    ks_put_bytes(&self->held, ks_buf_bytes(&self->line));
}

bool ks_answers_release(ks_answers *self, uint64_t synced_rows)
{
    ks_reader rest = ks_read(ks_buf_bytes(&self->held));
    for (ks_reader in = rest; in.left > 0 && ks_get_u64(&in) <= synced_rows; rest = in)
        ks_lines_write(self->lines, ks_get_bytes(&in));
    if (rest.left > 0)
        memmove(self->held.data, rest.at, rest.left);
    ks_buf_truncate(&self->held, rest.left);
    return rest.left > 0;
}
