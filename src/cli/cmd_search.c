/* A search for a program that measures by itself: it asks for variants, and tells their costs. */
#include "base/json_writer.h"
#include "base/map.h"
#include "cli/search_options.h"
#include "cli/sweep_command.h"
#include "search/search.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    const ks_job *job;
    ks_space *space;
    ks_search *search;
    uint32_t *point;
    ks_value *values;
    ks_buf out;
} searcher;

static bool locate(searcher *self, const json_t *list, ks_error *err)
{
    size_t count = self->job->param_count;
    bool fits = json_is_array(list) && json_array_size(list) == count;
    for (size_t p = 0; fits && p < count; p++) {
        const json_t *item = json_array_get(list, p);
        fits = json_is_string(item) || json_is_number(item) || json_is_boolean(item);
        self->values[p] = json_is_string(item)    ? ks_string(json_string_value(item))
                          : json_is_integer(item) ? ks_int(json_integer_value(item))
                          : json_is_real(item)    ? ks_float(json_real_value(item))
                                                  : ks_bool(json_is_true(item));
    }
    return (fits && ks_space_locate(self->space, self->values, self->point)) ||
           ks_fail(err, KS_BAD_INPUT,
                   "a variant is a list of its %zu values, and must be in the space", count);
}

static bool keep_only(searcher *self, const json_t *variants, ks_error *err)
{
    size_t width = self->job->param_count;
    ks_buf points = {0};
    ks_map seen = {0};
    bool ok = (!self->search && json_array_size(variants) > 0) ||
              ks_fail(err, KS_BAD_INPUT, "`only` comes first, and lists at least one variant");
    for (size_t i = 0; ok && i < json_array_size(variants); i++)
        if ((ok = locate(self, json_array_get(variants, i), err)) &&
            ks_map_put(&seen, ks_index_key(self->point, width), 0) == KS_ABSENT)
            ks_buf_add(&points, self->point, width * sizeof *self->point);
    if (ok && width > 0) {
        ks_space_destroy(self->space);
        self->space = ks_space_of_points(self->job->workloads[0].values, width,
                                         (const uint32_t *)points.data, seen.count);
    }
    ks_buf_free(&points);
    ks_map_free(&seen);
    return ok;
}

static bool propose(searcher *self, json_int_t count, ks_error *err)
{
    ks_ask answer = KS_ASK_READY;
    ks_emit_open(&self->out, "variants", '[');
    while (count > 0 && answer != KS_ASK_DONE) {
        if ((answer = ks_search_ask(self->search, self->point, err)) == KS_ASK_FAILED)
            return false;
        if (answer == KS_ASK_WAIT && ks_search_learns(self->search))
            break;
        if (answer != KS_ASK_READY)
            continue;
        ks_job_bind(self->job, 0, self->point, self->values);
        ks_emit_value(&self->out, NULL, ks_list(self->values, self->job->param_count));
        count--;
    }
    ks_emit_close(&self->out, ']');
    ks_emit_value(&self->out, "done", ks_bool(answer == KS_ASK_DONE));
    return true;
}

static bool take_costs(searcher *self, const json_t *pairs, ks_error *err)
{
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        const json_t *cost = json_array_get(pair, 1);
        if (!json_is_number(cost) && !json_is_null(cost))
            return ks_fail(err, KS_BAD_INPUT,
                           "`tell` lists pairs of a variant and its cost or null");
        if (!locate(self, json_array_get(pair, 0), err))
            return false;
        ks_search_tell(self->search, self->point,
                       json_is_null(cost) ? NAN : json_number_value(cost));
    }
    return true;
}

static bool reply(searcher *self, const ks_search_options *options, json_t *line, ks_error *err)
{
    json_t *only = NULL;
    json_t *costs = NULL;
    json_int_t count = 0;
    json_error_t why;
    if (json_unpack_ex(line, &why, JSON_STRICT, "{s?o s?o s?I}", "only", &only, "tell", &costs,
                       "ask", &count) != 0 ||
        (costs && !json_is_array(costs)))
        return ks_fail(err, KS_BAD_INPUT,
                       "a line is a JSON object that may have `only`, `tell` and `ask`");
    if (only && !keep_only(self, only, err))
        return false;
    if (!self->search && !(self->search = ks_search_create(self->space, options, err)))
        return false;
    ks_emit_value(&self->out, "size", ks_float(ks_space_size(self->space, NULL)));
    ks_emit_value(&self->out, "total", ks_float(ks_search_total(self->search)));
    ks_emit_value(&self->out, "learns", ks_bool(ks_search_learns(self->search)));
    return take_costs(self, costs, err) && propose(self, count, err);
}

static void converse(searcher *self, const ks_search_options *options)
{
    char *text = NULL;
    size_t capacity = 0;
    while (getline(&text, &capacity, stdin) > 0) {
        json_t *line = json_loads(text, 0, NULL);
        ks_error err;
        ks_buf_truncate(&self->out, 0);
        if (!reply(self, options, line, &err)) {
            ks_buf_truncate(&self->out, 0);
            ks_emit_text(&self->out, "error", err.message);
        }
        printf("{%s}\n", self->out.data);
        fflush(stdout);
        json_decref(line);
    }
    free(text);
}

static bool run(const ks_args *args, ks_error *err)
{
    ks_job_options loading = ks_job_options_without_gpu(args);
    loading.space_only = true;
    ks_job *job = ks_job_load(args->operands.items[0], &loading, err);
    if (!job)
        return false;
    searcher self = {job, .point = ks_arena_alloc(args->arena, job->param_count, sizeof(uint32_t)),
                     .values = ks_arena_alloc(args->arena, job->scope.count, sizeof(ks_value))};
    ks_search_options options = {.settings.where = job->path};
    bool ok = ((job->workload_count == 1 && !job->candidates) ||
               ks_fail(err, KS_BAD_INPUT, "search needs a job of parameters, with one workload")) &&
              ks_read_search_options(args, &options.settings, err) &&
              ks_search_strategy(&options.settings, err) &&
              (self.space = ks_space_create(job, 0, err));
    if (ok)
        converse(&self, &options);
    ks_search_destroy(self.search);
    ks_space_destroy(self.space);
    ks_buf_free(&self.out);
    ks_job_destroy(job);
    return ok;
}

const ks_command ks_search_command = {
    .name = "search",
    .operands = "JOB",
    .summary = "propose variants to a program that measures them itself",
    .options =
        (const ks_option[]){
            KS_SET_OPTION,
            {"strategy", 0, "NAME", KS_STRATEGY_HELP},
            {"budget", 0, "N", "variants, or a share such as 10% or 0.1"},
            {"seed", 0, "N", "the search's seed"},
            {0},
        },
    .notes = "It reads only the job's space, and answers each line of standard input, such as\n"
             "{\"tell\": [[[128, 2], 0.25]], \"ask\": 4}, with one on standard output.",
    .run = run,
};
