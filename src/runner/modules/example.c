#include "runner/modules/example.h"

#include "runner/answer_facts.h"
#include "runner/tolerance.h"

#include <stdlib.h>

enum { SAMPLED_ELEMENTS = 1 << 16 };

bool ks_checksum(ks_judging *judging, ks_region region, uint64_t *checksum)
{
    ks_inspection one = {.regions = &region, .region_count = 1};
    one.checksums = checksum;
    return KS_JUDGING_DEVICE(judging, inspect, &one);
}

/* So that a sample does not keep to a few columns. */
static uint64_t prime_from(uint64_t least)
{
    least = KS_MAX(least, 2);
    for (uint64_t factor = 2; factor * factor <= least; factor++)
        if (least % factor == 0)
            return prime_from(least + 1);
    return least;
}

/* An answer may take gigabytes, and is new for each call. So its scale, norm and count of
 * infinities come from a sample, which is gathered in `spare`. */
static bool study(ks_judging *judging, ks_seen_output output, ks_address spare, ks_block *block)
{
    uint64_t stride =
        output.count > SAMPLED_ELEMENTS ? prime_from(output.count / SAMPLED_ELEMENTS + 1) : 1;
    uint64_t count = (output.count + stride - 1) / stride;
    size_t bytes = ks_scalar_bytes(output.scalar);
    ks_gathering sample = {spare, block->address, count, (int)bytes, 1, {count}, {stride}};
    ks_array array = {output.scalar, count, ks_alloc(count, bytes), {{0}}};
    bool ok =
        count == 0 || (KS_JUDGING_DEVICE(judging, gather, &sample) &&
                       KS_JUDGING_DEVICE(judging, download, array.items, spare, count * bytes));
    block->answer = ks_answer_of(&array, NULL);
    block->answer.count = block->answer.written = output.count;
    block->answer.norm *= sqrt((double)stride);
    free(array.items);
    return ok;
}

static uint64_t take_description(ks_example *self, const ks_reply *reply)
{
    const ks_sighting *seen = &reply->sighting;
    const char *coarsest = json_string_value(json_object_get(reply->json, "coarsest"));
    ks_type type = {KS_TYPE_DOUBLE, 1};
    ks_error ignored;
    ks_type_parse(coarsest ? coarsest : "", &type, &ignored);
    self->coarsest = type.scalar;
    self->input_bytes = (uint64_t)json_integer_value(json_object_get(reply->json, "input_bytes"));
    self->is_varied = ks_reply_flag(reply, "is_varied");
    self->changes_inputs = ks_reply_flag(reply, "changes_inputs");
    self->layout = ks_arena_strdup(&self->arena, reply->text);
    self->shapes = ks_arena_strdup(&self->arena, seen->shapes);
    self->answer_count = seen->output_count;
    self->answers = ks_arena_alloc(&self->arena, seen->output_count, sizeof *self->answers);
    uint64_t bytes = self->input_bytes;
    for (size_t i = 0; i < seen->output_count; i++) {
        ks_block block = {bytes, ks_output_room_bytes(seen->outputs[i]), {0}};
        self->answers[i] = ks_arena_copy(&self->arena, &block, sizeof block);
        bytes += block.bytes;
    }
    return bytes;
}

static bool find_memory(ks_judging *judging, uint64_t bytes, ks_example *spent, ks_example *self)
{
    ks_address address = 0;
    if (spent && spent->address && spent->memory.bytes >= bytes &&
        spent->memory.bytes / 2 < bytes) {
        self->memory = spent->memory;
        self->address = spent->address;
        spent->address = 0;
        return true;
    }
    ks_example_release(judging, spent);
    bool ok = KS_JUDGING_DEVICE(judging, share, bytes, &self->memory, &address);
    self->address = ok ? address : 0;
    return ok;
}

static bool receive(ks_judging *judging, ks_process *problem, const ks_reply *made,
                    ks_example *spent, ks_example *self)
{
    uint64_t bytes = take_description(self, made);
    if (!find_memory(judging, bytes + SAMPLED_ELEMENTS * sizeof(double), spent, self))
        return false;
    ks_address address = self->address;
    if (!KS_JUDGING_DEVICE(judging, set, address, 0xff, self->input_bytes) ||
        !ks_judging_wait(judging, address))
        return false;
    ks_buf members = {0};
    ks_reply reply;
    ks_emit_shared(&members, &self->memory);
    ks_process_send(problem, KS_MODULE_DELIVER, &members, NULL, 0);
    bool ok = ks_process_await(judging->processes, problem, "the problem",
                               ks_problem_timeout_s(judging), &reply);
    for (size_t i = 0; ok && i < self->answer_count; i++) {
        self->answers[i]->address += address;
        ok = study(judging, made->sighting.outputs[i], address + bytes, self->answers[i]);
    }
    return ok &&
           ks_checksum(judging, (ks_region){address, self->input_bytes}, &self->input_checksum);
}

ks_example *ks_example_make(ks_judging *judging, ks_process *problem, ks_example_kind kind,
                            ks_example *spent)
{
    ks_buf members = {0};
    ks_reply made;
    ks_emit_value(&members, "draw", ks_int(kind.draw));
    ks_emit_value(&members, "change", ks_int(kind.change));
    ks_emit_value(&members, "other_dice", ks_bool(kind.way == KS_OTHER_DICE));
    ks_emit_value(&members, "without_tf32", ks_bool(kind.way == KS_WITHOUT_TF32));
    ks_emit_value(&members, "in_double", ks_bool(kind.way == KS_IN_DOUBLE));
    ks_emit_value(&members, "is_frugal", ks_bool(judging->is_frugal));
    ks_process_send(problem, KS_MODULE_MAKE, &members, NULL, 0);
    double patience = kind.change > KS_NARROWED ? KS_FIRST_CALL_PATIENCE : KS_REFERENCE_PATIENCE;
    if (!ks_process_await(judging->processes, problem, "the problem",
                          judging->timing->timeout_s * patience, &made))
        return NULL;
    ks_example *self = ks_copy(&(ks_example){.kind = kind}, sizeof *self);
    if (receive(judging, problem, &made, spent, self))
        return self;
    ks_example_destroy(judging, self);
    return NULL;
}

void ks_example_release(ks_judging *judging, ks_example *self)
{
    if (self)
        ks_judging_unshare(judging, &self->address);
}

void ks_example_destroy(ks_judging *judging, ks_example *self)
{
    if (!self)
        return;
    ks_example_release(judging, self);
    ks_arena_free(&self->arena);
    free(self);
}

double ks_kernelbench_tolerance(const ks_example *example)
{
    return ks_scalar_bytes(example->coarsest) >= sizeof(float) ? 1e-4 : 1e-2;
}

static ks_plan_buffer output_of(const ks_judging *judging, const ks_example *self, size_t index,
                                ks_tolerance least)
{
    const ks_module_judging *given = &judging->timing->modules;
    const ks_answer *answer = &self->answers[index]->answer;
    ks_plan_buffer buffer = {.name = self->answer_count == 1
                                         ? "output"
                                         : ks_arena_format(judging->arena, "output %zu", index),
                             .kind = KS_BUFFER_ARRAY,
                             .type = {answer->scalar, 1},
                             .count = answer->count,
                             .access = KS_ACCESS_OUT};
    if (!ks_scalar_is_float(answer->scalar))
        return buffer;
    double named = given->is_kernelbench ? ks_kernelbench_tolerance(self) : NAN;
    double usual =
        fmax(least.rtol, fmax(ks_default_rtol(answer->scalar), ks_default_rtol(self->coarsest)));
    buffer.rtol = !isnan(given->rtol) ? given->rtol : given->is_kernelbench ? named : usual;
    buffer.atol = isnan(given->atol) ? named : given->atol;
    double least_atol = least.atol * (self->kind.change == KS_LARGE ? KS_RESCALING : 1);
    if (isnan(buffer.atol) && answer->scale < least_atol)
        buffer.atol = least_atol;
    return buffer;
}

ks_verifier *ks_example_verifier(ks_judging *judging, const ks_example *self, const ks_example *own,
                                 ks_tolerance least, ks_address found)
{
    ks_arena *arena = judging->arena;
    size_t count = self->answer_count;
    ks_plan *plan = ks_arena_alloc(arena, 1, sizeof *plan);
    ks_output_place *places = ks_arena_alloc(arena, count, sizeof *places);
    ks_answer *own_answers = ks_arena_alloc(arena, count, sizeof *own_answers);
    plan->buffers = ks_arena_alloc(arena, count, sizeof *plan->buffers);
    plan->buffer_count = count;
    for (size_t i = 0; i < count; i++) {
        plan->buffers[i] = output_of(judging, self, i, least);
        places[i].found = found + (self->answers[i]->address - self->answers[0]->address);
        own_answers[i] = i < own->answer_count ? own->answers[i]->answer : (ks_answer){0};
    }
    const ks_expectation ask = {.plan = plan, .timing = judging->timing, .arena = arena};
    return ks_verifier_create(judging->device, NULL, ks_arena_copy(arena, &ask, sizeof ask),
                              self->answers, places, own_answers, self->kind.change);
}
