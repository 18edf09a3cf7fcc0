#include "runner/verifier.h"

#include "runner/answer_facts.h"
#include "runner/tolerance.h"

#include <math.h>
#include <stdlib.h>

enum {
    FLOAT_DIGITS = 9,
    DOUBLE_DIGITS = 16,
    /* Marks the parts of a sum that were not written. All ones would be the integer -1. */
    UNWRITTEN_FLOAT = 0xff,
    UNWRITTEN_INTEGER = 0xa5,
};

typedef struct {
    size_t index;
    const ks_plan_buffer *buffer;
    const ks_answer *answer; /* NULL where it only counts against the coverage */
} output;

struct ks_verifier {
    ks_open_device *device;
    ks_buffer_cache *cache;
    const ks_expectation *ask;
    size_t count;
    output *outputs;
    ks_comparison *comparisons; /* for each output; that of a sum has no elements */
    size_t checked;             /* those that have an answer */
};

static ks_comparison comparison_of(const ks_plan_buffer *buffer, const ks_block *block)
{
    uint64_t extent = buffer->count - buffer->ignored;
    ks_comparison comparison = {.found_type = ks_element_of(buffer->type.scalar)};
    if (!block)
        comparison.beyond = extent;
    if (!block || buffer->by_sum)
        return comparison;
    const ks_answer *answer = &block->answer;
    comparison.expected = block->address;
    comparison.expected_type = ks_element_of(answer->scalar);
    comparison.count = answer->count;
    comparison.beyond = extent - KS_MIN(answer->count, extent);
    if (answer->written < answer->count)
        comparison.skip = block->address + answer->count * ks_scalar_bytes(answer->scalar);
    return comparison;
}

ks_verifier *ks_verifier_create(ks_open_device *device, ks_buffer_cache *cache,
                                const ks_expectation *ask, ks_block *const *answers,
                                const ks_output_place *places, const ks_answer *own_answers,
                                ks_change change)
{
    size_t most = ask->plan->buffer_count;
    ks_verifier *self = ks_arena_alloc(ask->arena, 1, sizeof *self);
    *self = (ks_verifier){.device = device, .cache = cache, .ask = ask};
    self->outputs = ks_arena_alloc(ask->arena, most, sizeof *self->outputs);
    self->comparisons = ks_arena_alloc(ask->arena, most, sizeof *self->comparisons);
    for (size_t i = 0; i < most; i++) {
        const ks_plan_buffer *buffer = &ask->plan->buffers[i];
        if (!ks_buffer_is_output(buffer))
            continue;
        self->outputs[self->count] = (output){i, buffer, answers[i] ? &answers[i]->answer : NULL};
        ks_comparison *comparison = &self->comparisons[self->count++];
        *comparison = comparison_of(buffer, answers[i]);
        comparison->found = places[i].found;
        comparison->start = places[i].start;
        if (!answers[i])
            continue;
        ks_tolerance tolerance =
            ks_tolerance_of(ask, i, &answers[i]->answer, own_answers[i].scale, change);
        comparison->rtol = tolerance.rtol;
        comparison->atol = tolerance.atol;
        self->checked++;
    }
    return self;
}

static bool is_summed(const output *out)
{
    return out->answer && out->buffer->by_sum;
}

static uint8_t unwritten_byte(const output *out)
{
    return is_summed(out) && !ks_scalar_is_float(out->buffer->type.scalar) ? UNWRITTEN_INTEGER
                                                                           : UNWRITTEN_FLOAT;
}

bool ks_verifier_poison(const ks_verifier *self)
{
    for (size_t k = 0; k < self->count; k++) {
        const ks_plan_buffer *buffer = self->outputs[k].buffer;
        const ks_comparison *comparison = &self->comparisons[k];
        if (!ks_buffer_is_poisoned(buffer))
            continue;
        if (comparison->count < buffer->count &&
            !KS_DEVICE(self->device, set, comparison->found, unwritten_byte(&self->outputs[k]),
                       ks_buffer_bytes(buffer)))
            return false;
        if (comparison->count > 0 && !KS_DEVICE(self->device, poison, comparison))
            return false;
    }
    return true;
}

static int digits_of(ks_scalar scalar)
{
    return scalar == KS_TYPE_DOUBLE ? DOUBLE_DIGITS : FLOAT_DIGITS;
}

static bool print_element(const ks_verifier *self, ks_address start, ks_scalar scalar,
                          uint64_t index, ks_buf *out)
{
    uint64_t bits = 0;
    size_t bytes = ks_scalar_bytes(scalar);
    if (!KS_DEVICE(self->device, download, &bits, start + index * bytes, bytes))
        return false;
    ks_value number = ks_scalar_load(scalar, &bits, 0);
    if (number.kind == KS_FLOAT)
        ks_buf_printf(out, "%.*g", digits_of(scalar), isnan(number.f) ? NAN : number.f);
    else
        ks_value_print(out, number);
    return true;
}

static bool describe_flaw(const ks_verifier *self, size_t k, const ks_difference *difference,
                          const char **flaw)
{
    const ks_comparison *comparison = &self->comparisons[k];
    const output *out = &self->outputs[k];
    uint64_t index = comparison->count - difference->first_from_end;
    ks_buf text = {0};
    ks_buf_printf(&text, "%s[%llu]: expected ", out->buffer->name, (ks_u64)index);
    bool read = print_element(self, comparison->expected, out->answer->scalar, index, &text);
    ks_buf_add_text(&text, ", found ");
    read = read && print_element(self, comparison->found, out->buffer->type.scalar, index, &text);
    ks_buf_printf(&text, "; %llu of %llu elements are wrong (rtol %.3g, atol %.3g)",
                  difference->wrong, (ks_u64)out->answer->written, comparison->rtol,
                  comparison->atol);
    *flaw = ks_buf_keep(&text, self->ask->arena);
    return read;
}

static ks_difference sum_difference(const ks_verifier *self, size_t k, long double found)
{
    const ks_comparison *comparison = &self->comparisons[k];
    long double expected = self->outputs[k].answer->sum;
    bool is_same = found == expected || (isnan(found) && isnan(expected));
    double error = is_same ? 0 : fmin((double)fabsl(found - expected), INFINITY);
    return (ks_difference){.wrong = isinf(error) ||
                                    error > comparison->atol + comparison->rtol * fabsl(expected),
                           .max_error = error,
                           .squared_error = error * error};
}

/* Partial results are few, so they are added up on the host. */
static bool compare_sum(const ks_verifier *self, size_t k, ks_difference *difference,
                        const char **flaw)
{
    const output *out = &self->outputs[k];
    ks_scalar scalar = out->buffer->type.scalar;
    int bytes = (int)ks_scalar_bytes(scalar);
    ks_array parts = {scalar, out->buffer->count, ks_alloc(out->buffer->count, bytes), {{0}}};
    bool read = parts.count == 0 || KS_DEVICE(self->device, download, parts.items,
                                              self->comparisons[k].found, parts.count * bytes);
    uint8_t *skip = ks_alloc(parts.count, 1);
    ks_u64 unwritten = (~0ULL >> (64 - 8 * bytes)) / 0xff * unwritten_byte(out);
    for (size_t i = 0; ks_buffer_is_poisoned(out->buffer) && i < parts.count; i++)
        skip[i] = ks_check_bits((uintptr_t)parts.items, bytes, i) == unwritten;
    long double found = ks_sum_of(&parts, skip);
    free(skip);
    free(parts.items);
    *difference = sum_difference(self, k, found);
    int digits = ks_scalar_is_float(scalar) ? digits_of(scalar) : 20;
    if (difference->wrong && !*flaw)
        *flaw = ks_arena_format(self->ask->arena,
                                "the sum of %s: expected %.*Lg, found %.*Lg (rtol %.3g, atol %.3g)",
                                out->buffer->name, digits, out->answer->sum, digits, found,
                                self->comparisons[k].rtol, self->comparisons[k].atol);
    return read;
}

static void add_up(const ks_verifier *self, const ks_difference *differences, ks_verdict *verdict)
{
    double compared = 0;
    double unchecked = 0;
    ks_u64 most_unchecked = 0;
    for (size_t k = 0; k < self->count; k++) {
        const output *out = &self->outputs[k];
        unchecked += (double)differences[k].unchecked;
        if (differences[k].unchecked > most_unchecked)
            verdict->uncompared = out->buffer->name;
        most_unchecked = KS_MAX(most_unchecked, differences[k].unchecked);
        if (!out->answer)
            continue;
        double error = sqrt(differences[k].squared_error);
        double norm = is_summed(out) ? (double)fabsl(out->answer->sum) : out->answer->norm;
        compared += (double)(is_summed(out) ? out->buffer->count : out->answer->written);
        verdict->wrong_share =
            fmax(verdict->wrong_share, (double)differences[k].wrong /
                                           (is_summed(out) ? 1 : (double)out->answer->written));
        verdict->max_abs_error = fmax(verdict->max_abs_error, differences[k].max_error);
        verdict->relative_error = fmax(verdict->relative_error, error > 0 ? error / norm : 0);
        verdict->reference_ms = fmax(verdict->reference_ms, out->answer->reference_ms);
    }
    verdict->coverage = compared > 0 ? compared / (compared + unchecked) : 0;
}

static void add_damage(const ks_verifier *self, ks_damage damage, const char *deed,
                       ks_verdict *verdict)
{
    /* A job that verifies nothing need not have said which arrays are outputs. */
    if (damage == KS_INPUT_CHANGED && self->checked == 0) {
        if (self->ask->notes)
            ks_buf_printf(self->ask->notes, "a variant %s\n", deed);
    } else if (damage != KS_INTACT) {
        verdict->strayed = damage == KS_STRAY_WRITE;
        verdict->wrong_share = 1;
        verdict->flaw =
            ks_arena_format(self->ask->arena, "the kernel %s%s%s", deed, verdict->flaw ? "\n" : "",
                            verdict->flaw ? verdict->flaw : "");
    }
}

bool ks_verifier_judge(const ks_verifier *self, bool audit, ks_verdict *verdict)
{
    size_t count = self->checked ? self->count : 0;
    ks_difference *differences = ks_arena_alloc(self->ask->arena, self->count, sizeof *differences);
    ks_damage damage = KS_INTACT;
    const char *deed = NULL;
    ks_inspection outputs = {
        .comparisons = self->comparisons, .comparison_count = count, .differences = differences};
    *verdict = (ks_verdict){.max_abs_error = NAN, .relative_error = NAN, .reference_ms = NAN};
    if (!(audit ? ks_buffer_cache_audit(self->cache, self->comparisons, count, differences, &damage,
                                        &deed)
                : KS_DEVICE(self->device, inspect, &outputs)))
        return false;
    for (size_t k = 0; k < count; k++)
        if (is_summed(&self->outputs[k])
                ? !compare_sum(self, k, &differences[k], &verdict->flaw)
                : differences[k].wrong && !verdict->flaw &&
                      !describe_flaw(self, k, &differences[k], &verdict->flaw))
            return false;
    add_up(self, differences, verdict);
    if (verdict->flaw && !audit && self->cache &&
        !ks_buffer_cache_audit(self->cache, NULL, 0, NULL, &damage, &deed))
        return false;
    add_damage(self, damage, deed, verdict);
    return true;
}

bool ks_verifier_would_pass(const ks_verifier *self, ks_block *const *others, bool *passes)
{
    *passes = self->checked > 0;
    for (size_t k = 0; *passes && k < self->count; k++) {
        const output *out = &self->outputs[k];
        const ks_block *other = others[out->index];
        if (!out->answer)
            continue;
        ks_difference difference = {.wrong = 1};
        if (other && is_summed(out)) {
            difference = sum_difference(self, k, other->answer.sum);
        } else if (other && other->answer.count == out->answer->count) {
            ks_comparison comparison = self->comparisons[k];
            comparison.found = other->address;
            comparison.found_type = ks_element_of(other->answer.scalar);
            comparison.beyond = comparison.start = 0;
            ks_inspection one = {
                .comparisons = &comparison, .comparison_count = 1, .differences = &difference};
            if (!KS_DEVICE(self->device, inspect, &one))
                return false;
        }
        *passes = difference.wrong == 0;
    }
    return true;
}
