#include "sweep/client.h"

#include "base/map.h"
#include "job_file/candidate_settings.h"
#include "store/contents.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { MOST_UNSENT_BYTES = 64 << 20 };

/* A line as one model of device sees it, since expressions may use its count of multiprocessors. */
typedef struct {
    ks_submission submission;
    ks_source *source;
} reading;

typedef struct ks_submitted {
    TAILQ_ENTRY(ks_submitted) link;
    reading *readings;
    uint64_t unanswered; /* variants */
    size_t lane;         /* with `rank`, the next of them to start */
    uint64_t rank;
    ks_arena arena;
} submitted;

typedef TAILQ_HEAD(, ks_submitted) line_list;

struct ks_client {
    const ks_prepared_job *job;
    const ks_lanes *lanes;
    const ks_scheduler *scheduler;
    ks_proposer *proposer;
    int input;
    ks_lines *lines;
    ks_answers *answers;
    line_list waiting, started, answered;
    ks_map in_flight, candidate_keys;
    ks_map reviews; /* by number, from first_review to last_review */
    uint64_t first_review, last_review;
    bool has_ended, wants_input;
    uint32_t *point;
    ks_arena scratch;
};

ks_client *ks_client_create(const ks_prepared_job *job, const ks_lanes *lanes,
                            const ks_scheduler *scheduler, ks_proposer *proposer,
                            const ks_sweep_options *options, ks_error *err)
{
    ks_client *self = ks_alloc(1, sizeof *self);
    *self = (ks_client){
        job,
        lanes,
        scheduler,
        proposer,
        options->from_client,
        ks_lines_create(options->from_client, options->to_client, KS_MAX_SUBMISSION_BYTES),
        .point = ks_alloc(job->job->param_count, sizeof(uint32_t))};
    TAILQ_INIT(&self->waiting);
    TAILQ_INIT(&self->started);
    TAILQ_INIT(&self->answered);
    if ((self->answers = ks_answers_create(job, self->lines, err)))
        return self;
    ks_client_destroy(self, 0, 0);
    return NULL;
}

static void free_lines(const ks_client *self, line_list *list)
{
    for (submitted *line = TAILQ_FIRST(list), *next; line; line = next) {
        next = TAILQ_NEXT(line, link);
        for (size_t model = 0; model < self->lanes->model_count; model++)
            ks_source_close(line->readings[model].source);
        ks_arena_free(&line->arena);
        free(line);
    }
    TAILQ_INIT(list);
}

void ks_client_destroy(ks_client *self, uint64_t synced_rows, double patience_s)
{
    if (!self)
        return;
    if (self->answers)
        ks_answers_release(self->answers, synced_rows);
    ks_lines_flush(self->lines, patience_s);
    free_lines(self, &self->waiting);
    free_lines(self, &self->started);
    free_lines(self, &self->answered);
    ks_answers_destroy(self->answers);
    ks_lines_destroy(self->lines);
    ks_map_free(&self->in_flight);
    ks_map_free(&self->candidate_keys);
    ks_map_free(&self->reviews);
    ks_arena_free(&self->scratch);
    free(self->point);
    free(self);
}

static ks_named_values params_of(ks_client *self, const ks_job *job, const ks_value *slots)
{
    ks_named_values params = {
        .items = ks_arena_alloc(&self->scratch, job->param_count, sizeof(ks_named_value))};
    for (size_t p = 0; p < job->param_count; p++)
        if (job->params[p].name[0] && !ks_param_is_absent(slots[p]))
            params.items[params.count++] = (ks_named_value){job->params[p].name, slots[p]};
    return params;
}

/* The same in whatever order the parameters come. */
static ks_key key_of(const ks_lane *lane, ks_named_values params, int64_t candidate_key)
{
    ks_key key = ks_key_of((int64_t[]){(int64_t)lane->index, candidate_key}, 2 * sizeof(int64_t));
    ks_buf facts = {0};
    for (size_t i = 0; i < params.count; i++) {
        ks_buf_truncate(&facts, 0);
        ks_put_text(&facts, params.items[i].name);
        ks_put_value(&facts, params.items[i].value);
        ks_key own = ks_key_of(facts.data, facts.size);
        key = (ks_key){key.high ^ own.high, key.low ^ own.low};
    }
    ks_buf_free(&facts);
    return key;
}

/* Each problem has ids of its own. */
static ks_key key_of_id(const ks_client *self, ks_value id, size_t workload)
{
    ks_key key = ks_key_of(id.s, strlen(id.s));
    key.high += ks_job_has_problems(self->job->job) ? workload : 0;
    return key;
}

bool ks_client_remember(ks_client *self, const ks_answered_row *item, ks_error *err)
{
    int64_t candidate_key = item->row->candidate_key;
    if (self->job->job->candidates && candidate_key >= 0)
        ks_map_put(&self->candidate_keys,
                   key_of_id(self, item->params.items[0].value, item->lane->workload),
                   (uint64_t)candidate_key);
    return ks_answers_keep(self->answers, key_of(item->lane, item->params, candidate_key), item,
                           err);
}

/* Only a line of variants awaits a last answer. */
static void refuse(ks_client *self, const ks_value *id, const char *why, bool is_last)
{
    ks_buf *out = ks_answers_begin(self->answers, id);
    ks_emit_text(out, "status", "error");
    ks_emit_text(out, "error", why);
    ks_emit_value(out, "line", ks_int((int64_t)ks_lines_number(self->lines)));
    ks_emit_value(out, "last", ks_bool(is_last));
    ks_answers_end(self->answers, false);
}

static const reading *reading_for(const ks_client *self, const submitted *line, const ks_lane *lane)
{
    return &line->readings[lane->model - self->lanes->models];
}

/* How many variants a line has in a lane. If it has the one of this rank, that is self->point. */
static uint64_t find_variant(ks_client *self, const submitted *line, const ks_lane *lane,
                             uint64_t rank)
{
    const reading *own = reading_for(self, line, lane);
    const ks_space *space = ks_source_space(own->source, lane->workload);
    size_t workload = own->submission.workload;
    if (!space || (workload != KS_EVERY_WORKLOAD && workload != lane->workload))
        return 0;
    if (own->submission.values)
        return ks_space_locate(space, own->submission.values, self->point);
    uint64_t count = (uint64_t)ks_space_candidates(space);
    if (rank < count)
        ks_space_unrank(space, rank, self->point);
    return count;
}

static bool check_id(ks_client *self, const ks_submission *submission, ks_error *err)
{
    if (!submission->job->candidates)
        return true;
    size_t workload = submission->workload == KS_EVERY_WORKLOAD ? 0 : submission->workload;
    ks_value id = submission->job->workloads[workload].values[0].items[0];
    uint64_t known = ks_map_get(&self->candidate_keys, key_of_id(self, id, workload));
    if (known == KS_ABSENT)
        ks_map_put(&self->candidate_keys, key_of_id(self, id, workload), (uint64_t)submission->key);
    return known == KS_ABSENT || known == (uint64_t)submission->key ||
           ks_fail(err, KS_BAD_INPUT,
                   "%s: the id '%s' is that of another candidate; give a new one",
                   submission->where, id.s);
}

static bool read_line(ks_client *self, ks_bytes text, submitted *line, ks_error *err)
{
    const ks_lanes *lanes = self->lanes;
    const ks_submission *first = &line->readings->submission;
    for (size_t model = 0; model < lanes->model_count; model++) {
        reading *own = &line->readings[model];
        const ks_source *served =
            ks_source_on(self->job->source, lanes->models[model].limits.multiprocessors);
        if (!ks_submission_read(ks_source_job(served), text, ks_lines_number(self->lines),
                                &line->arena, &own->submission, err))
            return false;
        if (first->kind != KS_SUBMITS_VARIANTS)
            return true;
        if (!(own->source = ks_source_open_submitted(served, &own->submission, err)))
            return false;
    }
    for (size_t i = 0; i < lanes->count; i++)
        line->unanswered += find_variant(self, line, &lanes->items[i], 0);
    return (line->unanswered > 0 ||
            ks_fail(err, KS_BAD_INPUT, "%s: the job's values or restrictions leave no such variant",
                    first->where)) &&
           check_id(self, first, err);
}

static ks_client_step take_review(ks_client *self, ks_review review, ks_client_news news)
{
    ks_key key = ks_key_of(&review.number, sizeof review.number);
    ks_task *held = ks_map_get_pointer(&self->reviews, key);
    ks_map_remove(&self->reviews, key);
    return (ks_client_step){held ? news : KS_CLIENT_AGAIN, .reviewed = held, .review = review};
}

static void describe(ks_client *self)
{
    ks_buf *out = ks_answers_begin(self->answers, NULL);
    size_t devices = 0;
    for (size_t model = 0; model < self->lanes->model_count; model++)
        devices += ks_scheduler_devices(self->scheduler, (int)model);
    ks_emit_value(out, "compilers", ks_int((int64_t)ks_scheduler_compilers(self->scheduler)));
    ks_emit_value(out, "devices", ks_int((int64_t)devices));
    ks_answers_add_devices(self->answers, self->lanes);
    ks_answers_end(self->answers, false);
}

static ks_client_step take_line(ks_client *self, ks_bytes text)
{
    submitted *line = ks_alloc(1, sizeof *line);
    line->readings = ks_arena_alloc(&line->arena, self->lanes->model_count, sizeof(reading));
    const ks_submission *first = &line->readings->submission;
    ks_client_step step = {.news = KS_CLIENT_AGAIN};
    ks_error why;
    bool is_good = read_line(self, text, line, &why);
    if (!is_good)
        refuse(self, first->id, why.message, first->kind <= KS_SUBMITS_VARIANTS);
    else if (first->kind == KS_SUBMITS_QUESTION)
        describe(self);
    else if (first->kind == KS_SUBMITS_REVIEW &&
             !(step = take_review(self, first->review, KS_CLIENT_REVIEW)).reviewed)
        refuse(self, NULL, "no row awaits a review of that number", false);
    line_list *list =
        is_good && first->kind == KS_SUBMITS_VARIANTS ? &self->waiting : &self->answered;
    TAILQ_INSERT_TAIL(list, line, link);
    return step;
}

static ks_client_step hear(ks_client *self)
{
    if (self->has_ended && self->reviews.count > 0)
        return take_review(self, (ks_review){.number = ++self->first_review}, KS_CLIENT_UNREVIEWED);
    if (self->has_ended && TAILQ_EMPTY(&self->waiting))
        ks_proposer_drain(self->proposer);
    /* A review may be behind lines for which there is no room yet. */
    self->wants_input = !self->has_ended &&
                        (TAILQ_EMPTY(&self->waiting) || self->reviews.count > 0) &&
                        ks_lines_unsent_bytes(self->lines) < MOST_UNSENT_BYTES;
    ks_bytes text = {0};
    ks_lines_news news = self->wants_input ? ks_lines_read(self->lines, &text) : KS_LINES_QUIET;
    if (news == KS_LINES_LINE)
        return take_line(self, text);
    if (news == KS_LINES_TOO_LONG)
        refuse(self, NULL, "the line is over the limit of 16 MiB", true);
    self->has_ended |= news == KS_LINES_END;
    return (ks_client_step){.news = news == KS_LINES_QUIET ? KS_CLIENT_WAIT : KS_CLIENT_AGAIN};
}

/* Ends the line for one variant. Its task may still be using what was submitted. */
static void end_answer(ks_client *self, submitted *line, ks_buf *out, bool follows_row)
{
    ks_emit_value(out, "last", ks_bool(--line->unanswered == 0));
    ks_answers_end(self->answers, follows_row);
    if (line->unanswered > 0)
        return;
    line_list *list = line == TAILQ_FIRST(&self->waiting) ? &self->waiting : &self->started;
    TAILQ_REMOVE(list, line, link);
    TAILQ_INSERT_TAIL(&self->answered, line, link);
}

static ks_client_step start_variant(ks_client *self, submitted *line, bool has_room, ks_error *err)
{
    const ks_lane *lane = &self->lanes->items[line->lane];
    const reading *own = reading_for(self, line, lane);
    const ks_submission *submission = &own->submission;
    ks_value *slots = ks_arena_alloc(&self->scratch, submission->job->scope.count, sizeof *slots);
    ks_job_bind(submission->job, lane->workload, self->point, slots);
    ks_key key = key_of(lane, params_of(self, submission->job, slots), submission->key);
    if (ks_answers_has_kept(self->answers, key)) {
        ks_buf *out = ks_answers_begin(self->answers, submission->id);
        bool ok = ks_answers_add_kept(self->answers, key, err);
        ks_emit_value(out, "from_file", ks_bool(true));
        line->rank++;
        end_answer(self, line, out, false);
        return (ks_client_step){.news = ok ? KS_CLIENT_AGAIN : KS_CLIENT_FAILED};
    }
    if (!has_room || !ks_proposer_has_room(self->proposer, lane) ||
        ks_map_get(&self->in_flight, key) != KS_ABSENT)
        return hear(self);
    ks_map_put(&self->in_flight, key, 0);
    line->rank++;
    ks_task task = {.lane = lane,
                    .proposal = ks_proposer_admit(self->proposer, lane),
                    .origin = {line, own->source, submission->compiles_only,
                               submission->wants_review, .outputs = submission->outputs}};
    return (ks_client_step){KS_CLIENT_TASK, task, .point = self->point};
}

ks_client_step ks_client_next(ks_client *self, bool has_room, ks_error *err)
{
    free_lines(self, &self->answered);
    ks_arena_reset(&self->scratch);
    submitted *line = TAILQ_FIRST(&self->waiting);
    if (!line)
        return hear(self);
    for (; line->lane < self->lanes->count; line->lane++, line->rank = 0)
        if (line->rank < find_variant(self, line, &self->lanes->items[line->lane], line->rank))
            return start_variant(self, line, has_room, err);
    TAILQ_REMOVE(&self->waiting, line, link);
    TAILQ_INSERT_TAIL(&self->started, line, link);
    return (ks_client_step){.news = KS_CLIENT_AGAIN};
}

static const ks_submission *submission_of(const ks_client *self, const ks_task *task)
{
    return &reading_for(self, task->origin.line, task->lane)->submission;
}

static ks_answered_row row_of(ks_client *self, const ks_task *task, const ks_row *row,
                              const char *log)
{
    return (ks_answered_row){task->lane, row,
                             params_of(self, submission_of(self, task)->job, task->variant.slots),
                             log, ks_task_outputs(task, &self->scratch)};
}

void ks_client_ask(ks_client *self, ks_task *task, const ks_row *row, const char *log)
{
    ks_answered_row item = row_of(self, task, row, log);
    uint64_t number = ++self->last_review;
    ks_map_put_pointer(&self->reviews, ks_key_of(&number, sizeof number), task);
    ks_buf *out = ks_answers_begin(self->answers, submission_of(self, task)->id);
    ks_emit_value(out, "review", ks_int((int64_t)number));
    ks_answers_add_row(self->answers, &item);
    ks_answers_end(self->answers, false);
}

static ks_key land(ks_client *self, const ks_task *task, ks_named_values params)
{
    ks_key key = key_of(task->lane, params, submission_of(self, task)->key);
    ks_map_remove(&self->in_flight, key);
    return key;
}

bool ks_client_answer(ks_client *self, const ks_task *task, const ks_row *row, const char *log,
                      ks_error *err)
{
    ks_answered_row item = row_of(self, task, row, log);
    ks_key key = land(self, task, item.params);
    bool is_stored = row->status != KS_STATUS_COMPILED;
    ks_buf *out = ks_answers_begin(self->answers, submission_of(self, task)->id);
    ks_answers_add_row(self->answers, &item);
    ks_emit_value(out, "from_file", ks_bool(false));
    end_answer(self, task->origin.line, out, is_stored);
    return !is_stored || ks_answers_keep(self->answers, key, &item, err);
}

void ks_client_give_up(ks_client *self, const ks_task *task)
{
    land(self, task, row_of(self, task, NULL, "").params);
    ks_buf *out = ks_answers_begin(self->answers, submission_of(self, task)->id);
    ks_emit_text(out, "status", "error");
    const char *model = task->lane->model->limits.name;
    ks_emit_text(out, "error",
                 task->origin.report.size
                     ? "the input ended before its review, so it has no row"
                     : ks_arena_format(&self->scratch, "no working %s is left", model));
    end_answer(self, task->origin.line, out, false);
}

bool ks_client_flush(ks_client *self, uint64_t synced_rows, bool *is_waiting, ks_error *err)
{
    bool has_held = ks_answers_release(self->answers, synced_rows);
    bool is_heard = ks_lines_flush(self->lines, 0);
    *is_waiting = has_held || ks_lines_unsent_bytes(self->lines) > 0;
    return is_heard || ks_fail(err, KS_STOPPED, "stopped, since nobody reads the answers");
}

struct pollfd ks_client_pollfd(const ks_client *self)
{
    return (struct pollfd){.fd = self && self->wants_input ? self->input : -1, .events = POLLIN};
}
