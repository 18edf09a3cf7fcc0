/* Drives the store without a sweep, so that tests can make any results file.
 *
 *     store_script JOB FILE resume|overwrite|new < STEPS
 *
 * Each line of STEPS is a JSON object with one of the keys below, and is answered with a line that
 * has the number of synced rows. Without a last step "close", it ends as if killed. */
#include "base/clock.h"
#include "job_file/load.h"
#include "store/store.h"
#include "store/tables.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ks_store *store;
static ks_arena arena;
static ks_error err;

static void need(bool ok)
{
    if (ok)
        return;
    fprintf(stderr, "%s\n", err.message);
    _Exit((int)err.code);
}

static ks_value value_of(const json_t *json)
{
    if (json_is_string(json))
        return ks_string(json_string_value(json));
    if (json_is_boolean(json))
        return ks_bool(json_is_true(json));
    if (json_is_integer(json))
        return ks_int(json_integer_value(json));
    return ks_float(json_is_real(json) ? json_real_value(json) : NAN);
}

static const ks_value *values_of(const json_t *list)
{
    ks_value *values = ks_arena_alloc(&arena, json_array_size(list), sizeof *values);
    for (size_t i = 0; i < json_array_size(list); i++)
        values[i] = value_of(json_array_get(list, i));
    return values;
}

static const double *numbers_of(const json_t *list, size_t *count)
{
    *count = json_array_size(list);
    double *numbers = ks_arena_alloc(&arena, *count, sizeof *numbers);
    for (size_t i = 0; i < *count; i++)
        numbers[i] = json_number_value(json_array_get(list, i));
    return numbers;
}

static void *fill(ks_table_id table, void *item, const json_t *json)
{
    for (const ks_field *field = ks_tables[table].fields; field->name; field++) {
        const json_t *given = json_object_get(json, field->name);
        if (given)
            ks_field_set(field, item,
                         field->type == KS_FIELD_DOUBLE ? ks_float(json_number_value(given))
                                                        : value_of(given),
                         &arena);
    }
    return item;
}

static void set_column(void *row, const ks_column *column, const json_t *given)
{
    size_t bytes = ks_column_bytes(column) / column->lanes;
    for (size_t lane = 0; given && lane < column->lanes; lane++) {
        ks_value value = value_of(column->lanes > 1 ? json_array_get(given, lane) : given);
        if (column->type == KS_COLUMN_DOUBLE)
            value = ks_float(ks_value_number(value));
        memcpy((char *)row + column->offset + lane * bytes, &value.i, bytes);
    }
}

static void set_launches(ks_row *row, const json_t *list)
{
    row->launch_count = json_array_size(list);
    ks_row_launch *launches = ks_arena_alloc(&arena, row->launch_count, sizeof *launches);
    for (size_t n = 0; n < row->launch_count; n++) {
        const json_t *json = json_array_get(list, n);
        launches[n] = ks_row_launch_empty();
        launches[n].kernel = json_string_value(json_object_get(json, "kernel"));
        for (size_t i = 0; i < KS_LAUNCH_COLUMN_COUNT; i++)
            set_column(&launches[n], &ks_launch_columns[i],
                       json_object_get(json, ks_launch_columns[i].name));
    }
    row->launches = launches;
}

static void add_row(const json_t *json)
{
    ks_row row = ks_row_empty();
    for (size_t i = 0; i < KS_COLUMN_COUNT; i++)
        set_column(&row, &ks_columns[i], json_object_get(json, ks_columns[i].name));
    row.params = values_of(json_object_get(json, "params"));
    row.param_count = json_array_size(json_object_get(json, "params"));
    row.samples_ms = numbers_of(json_object_get(json, "samples_ms"), &row.sample_count);
    set_launches(&row, json_object_get(json, "launches"));
    ks_buf texts[KS_TEXT_COUNT] = {0};
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++) {
        const json_t *text = json_object_get(json, ks_text_names[kind]);
        ks_text_pack(&texts[kind], json_string_value(text), json_string_length(text));
        row.texts[kind] = ks_buf_bytes(&texts[kind]);
    }
    need(ks_store_append(store, &row, &err));
    for (size_t kind = 0; kind < KS_TEXT_COUNT; kind++)
        ks_buf_free(&texts[kind]);
}

static void set_finals(const json_t *list)
{
    ks_final *finals = ks_arena_alloc(&arena, json_array_size(list), sizeof *finals);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *json = json_array_get(list, i);
        fill(KS_TABLE_FINALS, &finals[i], json);
        finals[i].params = values_of(json_object_get(json, "params"));
        finals[i].rounds_ms =
            numbers_of(json_object_get(json, "rounds_ms"), &finals[i].round_count);
    }
    need(ks_store_set_finals(store, finals, json_array_size(list), &err));
}

static void take(const char *key, const json_t *json)
{
    if (strcmp(key, "run") == 0) {
        ks_store_add_run(store, fill(KS_TABLE_RUNS, &(ks_run_info){0}, json));
    } else if (strcmp(key, "device") == 0) {
        ks_store_add_device(store, fill(KS_TABLE_DEVICES, &(ks_device_info){0}, json));
    } else if (strcmp(key, "rank") == 0) {
        need(ks_store_add_rank(store, fill(KS_TABLE_RANKS, &(ks_rank_info){0}, json), &err));
    } else if (strcmp(key, "row") == 0) {
        add_row(json);
    } else if (strcmp(key, "finals") == 0) {
        set_finals(json);
    } else if (strcmp(key, "sync") == 0) {
        need(ks_store_sync(store, &err));
    } else if (strcmp(key, "wait") == 0) {
        ks_sleep_s(json_number_value(json));
    } else {
        need(strcmp(key, "close") == 0 || ks_fail(&err, KS_FAILED, "unknown step '%s'", key));
        need(ks_store_close(store, json_is_true(json), &err));
        store = NULL;
    }
}

int main(int argc, char **argv)
{
    need(argc == 4 || ks_fail(&err, KS_FAILED, "usage: store_script JOB FILE MODE < STEPS"));
    ks_job *job = ks_job_load(argv[1], &(ks_job_options){0}, &err);
    need(job != NULL);
    ks_manifest manifest = ks_manifest_of_job(job, &arena);
    ks_store_mode mode = strcmp(argv[3], "resume") == 0 ? KS_STORE_RESUME
                         : strcmp(argv[3], "new") == 0  ? KS_STORE_NEW
                                                        : KS_STORE_OVERWRITE;
    store = ks_store_open(argv[2], mode, &manifest, NULL, &err);
    need(store != NULL);
    ks_job_destroy(job);
    for (json_t *step; store && (step = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL));) {
        void *first = json_object_iter(step);
        take(json_object_iter_key(first), json_object_iter_value(first));
        json_decref(step);
        ks_arena_reset(&arena);
        uint64_t synced = 0;
        need(!store || ks_store_poll(store, &synced, &err));
        printf("%zu\n", (size_t)synced);
        fflush(stdout);
    }
    if (store)
        _Exit(KS_STOPPED);
    ks_arena_free(&arena);
    return EXIT_SUCCESS;
}
