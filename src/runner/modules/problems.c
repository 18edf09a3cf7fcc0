#include "runner/modules/problems.h"

#include "base/map.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEPT_PROBLEMS = 6,
    MAX_EXAMPLES = 128,
    ROOM_SHARE = 8, /* of the device's memory, for examples that are not in use */
};

typedef struct {
    ks_key key;
    ks_buf settings, source;
    ks_timer timer;
    ks_process *process;
    ks_example *examples[MAX_EXAMPLES]; /* the first is its own */
    size_t example_count;
} problem;

struct ks_problems {
    ks_judging *judging;
    problem *kept[KEPT_PROBLEMS]; /* the one at hand, then the others from the latest on */
    ks_example *passing;          /* the last that was made and not kept */
    uint64_t bytes;               /* of those that are kept */
    ks_map index;
    ks_problem_facts **facts;
    size_t fact_count, fact_capacity;
};

ks_problems *ks_problems_create(ks_judging *judging)
{
    return ks_copy(&(ks_problems){.judging = judging}, sizeof(ks_problems));
}

static void drop_passing(ks_problems *self)
{
    ks_example_destroy(self->judging, self->passing);
    self->passing = NULL;
}

static void drop_examples(ks_problems *self, problem *item)
{
    while (item && item->example_count > 0) {
        ks_example *example = item->examples[--item->example_count];
        self->bytes -= example->address ? example->memory.bytes : 0;
        ks_example_destroy(self->judging, example);
    }
}

static void drop(ks_problems *self, size_t index)
{
    problem *item = self->kept[index];
    if (!item)
        return;
    ks_process_end(self->judging->processes, item->process);
    drop_examples(self, item);
    ks_buf_free(&item->settings);
    ks_buf_free(&item->source);
    free(item);
    self->kept[index] = NULL;
}

void ks_problems_destroy(ks_problems *self)
{
    drop_passing(self);
    for (size_t i = 0; i < KEPT_PROBLEMS; i++)
        drop(self, i);
    for (size_t i = 0; i < self->fact_count; i++) {
        free(self->facts[i]->failure);
        free(self->facts[i]);
    }
    free(self->facts);
    ks_map_free(&self->index);
    free(self);
}

void ks_problems_make_room(ks_problems *self)
{
    drop_passing(self);
    for (size_t i = 1; i < KEPT_PROBLEMS; i++)
        drop(self, i);
    ks_problem_end_process(self);
    drop_examples(self, self->kept[0]);
    self->judging->is_frugal = true;
}

void ks_problem_end_process(ks_problems *self)
{
    ks_process_end(self->judging->processes, self->kept[0]->process);
    self->kept[0]->process = NULL;
}

bool ks_problems_have_one_at_hand(const ks_problems *self)
{
    return self->kept[0] && self->kept[0]->process && self->kept[0]->example_count > 0 &&
           self->kept[0]->examples[0]->address;
}

/* One with large weights says that it is not worth keeping. */
static void put_aside(ks_problems *self)
{
    ks_judging *judging = self->judging;
    ks_process *process = self->kept[0] ? self->kept[0]->process : NULL;
    ks_reply reply;
    drop_passing(self);
    self->judging->is_frugal = false;
    if (!process)
        return;
    ks_process_send(process, KS_MODULE_REST, &(ks_buf){0}, NULL, 0);
    if (!ks_process_await(judging->processes, process, "the problem", ks_problem_timeout_s(judging),
                          &reply) ||
        ks_reply_flag(&reply, "is_large"))
        ks_problem_end_process(self);
    judging->trouble = (ks_trouble){0};
}

static bool has_room(ks_problems *self, uint64_t bytes)
{
    uint64_t room_bytes = (uint64_t)self->judging->info->memory_bytes / ROOM_SHARE;
    for (size_t i = KEPT_PROBLEMS - 1; i > 0 && self->bytes + bytes > room_bytes; i--)
        drop_examples(self, self->kept[i]);
    return self->bytes + bytes <= room_bytes;
}

static ks_problem_facts *facts_of(ks_problems *self, ks_key key)
{
    ks_problem_facts *facts = ks_map_get_pointer(&self->index, key);
    if (facts)
        return facts;
    facts = ks_alloc(1, sizeof *facts);
    self->facts = ks_grow(self->facts, &self->fact_capacity, self->fact_count + 1, sizeof facts);
    self->facts[self->fact_count++] = facts;
    ks_map_put_pointer(&self->index, key, facts);
    return facts;
}

/* A job's problems all have the same settings. */
ks_problem_facts *ks_problems_choose(ks_problems *self, const ks_module_binary *module,
                                     ks_timer timer)
{
    ks_key key = ks_key_of(module->problem.data, module->problem.size);
    size_t at = 0;
    while (at < KEPT_PROBLEMS - 1 && !(self->kept[at] && ks_key_equal(self->kept[at]->key, key)))
        at++;
    if (at > 0)
        put_aside(self);
    if (self->kept[at] && !ks_key_equal(self->kept[at]->key, key))
        drop(self, at);
    problem *item = self->kept[at];
    if (!item) {
        item = ks_copy(&(problem){.key = key}, sizeof *item);
        ks_buf_add(&item->settings, module->settings.data, module->settings.size);
        ks_buf_add(&item->source, module->problem.data, module->problem.size);
    }
    memmove(self->kept + 1, self->kept, at * sizeof item);
    self->kept[0] = item;
    has_room(self, 0);
    if (item->process && timer && ks_process_timer(item->process) != timer)
        ks_problem_end_process(self);
    item->timer = timer;
    return facts_of(self, key);
}

ks_process *ks_problem_process(ks_problems *self)
{
    ks_judging *judging = self->judging;
    problem *item = self->kept[0];
    ks_reply reply;
    if (item->process || !(item->process = ks_process_take(judging->processes, item->timer)))
        return item->process;
    ks_process_send(item->process, KS_MODULE_LOAD, &(ks_buf){0},
                    (ks_bytes[]){ks_buf_bytes(&item->settings), ks_buf_bytes(&item->source)}, 2);
    if (!ks_process_await(judging->processes, item->process, "the problem",
                          judging->timing->compile_timeout_s, &reply))
        ks_problem_end_process(self);
    return item->process;
}

const ks_example *ks_problem_fresh_example(ks_problems *self, ks_example_kind kind)
{
    ks_process *process = ks_problem_process(self);
    ks_example *made =
        process ? ks_example_make(self->judging, process, kind, self->passing) : NULL;
    if (!made)
        ks_problem_end_process(self);
    drop_passing(self);
    return self->passing = made;
}

const ks_example *ks_problem_own_example(ks_problems *self)
{
    problem *item = self->kept[0];
    if (item->example_count == 0 && ks_problem_fresh_example(self, (ks_example_kind){0})) {
        item->examples[item->example_count++] = self->passing;
        self->bytes += self->passing->memory.bytes;
        self->passing = NULL;
    }
    return item->example_count ? item->examples[0] : NULL;
}

void ks_problem_shed_own_example(ks_problems *self)
{
    ks_example *own = self->kept[0]->examples[0];
    if (!own->address || (has_room(self, 0) && !self->judging->is_frugal))
        return;
    self->bytes -= own->memory.bytes;
    ks_example_release(self->judging, own);
}

static bool is_of_kind(const ks_example *example, ks_example_kind kind)
{
    return example && example->address && memcmp(&example->kind, &kind, sizeof kind) == 0;
}

/* Every solution meets the examples in one order, so the first that fit are the ones to keep. */
const ks_example *ks_problem_example(ks_problems *self, ks_example_kind kind)
{
    problem *item = self->kept[0];
    for (size_t i = 0; i < item->example_count; i++)
        if (is_of_kind(item->examples[i], kind))
            return item->examples[i];
    if (is_of_kind(self->passing, kind))
        return self->passing;
    const ks_example *made = ks_problem_fresh_example(self, kind);
    if (!made)
        return NULL;
    bool fits = has_room(self, made->memory.bytes) && !self->judging->is_frugal &&
                item->example_count < MAX_EXAMPLES;
    if (fits) {
        item->examples[item->example_count++] = self->passing;
        self->bytes += made->memory.bytes;
        self->passing = NULL;
    }
    return made;
}
