#include "runner/verifier.h"

#include <math.h>
#include <string.h>

enum { FLOAT_DIGITS = 9, DOUBLE_DIGITS = 16 };

struct ks_verifier {
    ks_open_device *device;
    ks_buffer_cache *cache;
    const ks_expectation *ask;
    const ks_bound_plan *bound;
    size_t count;
    ks_comparison *comparisons;
    const ks_plan_buffer **buffers;
    const ks_answer **answers;
};

static double default_rtol(ks_scalar scalar)
{
    switch (scalar) {
    case KS_TYPE_DOUBLE:
        return 1e-9;
    case KS_TYPE_FLOAT:
        return 1e-4;
    case KS_TYPE_HALF:
        return 1e-2;
    case KS_TYPE_BFLOAT16:
        return 5e-2;
    case KS_TYPE_FP8_E4M3: /* one step between neighbours */
        return 0.125;
    case KS_TYPE_FP8_E5M2:
        return 0.25;
    default:
        return 0;
    }
}

/* Inputs that are rounded more coarsely than the reference's limit any output's accuracy. */
static double input_rtol(const ks_plan *plan, const ks_plan *reference)
{
    double rtol = 0;
    size_t count = reference ? KS_MIN(plan->buffer_count, reference->buffer_count) : 0;
    for (size_t i = 0; i < count; i++) {
        const ks_plan_buffer *own = &plan->buffers[i];
        const ks_plan_buffer *theirs = &reference->buffers[i];
        if (own->kind == theirs->kind && strcmp(own->name, theirs->name) == 0 &&
            own->type.scalar != theirs->type.scalar)
            rtol = fmax(rtol, default_rtol(own->type.scalar));
    }
    return rtol;
}

static ks_comparison comparison_of(const ks_plan_buffer *buffer, ks_address found,
                                   const ks_block *block, double least_rtol)
{
    const ks_answer *answer = &block->answer;
    double rtol = buffer->rtol;
    if (isnan(rtol) && ks_scalar_is_float(buffer->type.scalar))
        rtol =
            fmax(fmax(default_rtol(buffer->type.scalar), default_rtol(answer->scalar)), least_rtol);
    rtol = isnan(rtol) ? 0 : rtol;
    return (ks_comparison){
        .found = found,
        .expected = block->address,
        .skip = answer->written < answer->count
                    ? block->address + answer->count * ks_scalar_bytes(answer->scalar)
                    : 0,
        .count = answer->count,
        .found_type = ks_element_of(buffer->type.scalar),
        .expected_type = ks_element_of(answer->scalar),
        .rtol = rtol,
        .atol = isnan(buffer->atol) ? rtol * answer->scale : buffer->atol,
    };
}

ks_verifier *ks_verifier_create(ks_open_device *device, ks_buffer_cache *cache,
                                const ks_expectation *ask, ks_block *const *answers,
                                const ks_bound_plan *bound)
{
    size_t most = ask->plan->buffer_count;
    ks_verifier *verifier = ks_arena_alloc(ask->arena, 1, sizeof *verifier);
    *verifier = (ks_verifier){.device = device, .cache = cache, .ask = ask, .bound = bound};
    verifier->comparisons = ks_arena_alloc(ask->arena, most, sizeof *verifier->comparisons);
    verifier->buffers = ks_arena_alloc(ask->arena, most, sizeof *verifier->buffers);
    verifier->answers = ks_arena_alloc(ask->arena, most, sizeof *verifier->answers);
    for (size_t i = 0; i < most; i++) {
        if (!answers[i])
            continue;
        size_t k = verifier->count++;
        verifier->buffers[k] = &ask->plan->buffers[i];
        verifier->answers[k] = &answers[i]->answer;
        verifier->comparisons[k] = comparison_of(verifier->buffers[k], ks_bound_address(bound, i),
                                                 answers[i], input_rtol(ask->plan, ask->reference));
    }
    return verifier;
}

bool ks_verifier_poison(const ks_verifier *verifier)
{
    const ks_plan *plan = verifier->ask->plan;
    for (size_t i = 0, k = 0; i < plan->buffer_count; i++) {
        const ks_plan_buffer *buffer = &plan->buffers[i];
        const ks_comparison *comparison = k < verifier->count && verifier->buffers[k] == buffer
                                              ? &verifier->comparisons[k++]
                                              : NULL;
        if (!ks_buffer_is_poisoned(buffer) || buffer->count == 0)
            continue;
        if ((!comparison || comparison->count < buffer->count) &&
            !KS_DEVICE(verifier->device, set, ks_bound_address(verifier->bound, i), 0xff,
                       ks_buffer_bytes(buffer)))
            return false;
        if (comparison && !KS_DEVICE(verifier->device, poison, comparison))
            return false;
    }
    return true;
}

static bool print_element(const ks_verifier *verifier, ks_address start, ks_scalar scalar,
                          uint64_t index, ks_buf *out)
{
    uint64_t bits = 0;
    size_t bytes = ks_scalar_bytes(scalar);
    if (!KS_DEVICE(verifier->device, download, &bits, start + index * bytes, bytes))
        return false;
    ks_value number = ks_scalar_load(scalar, &bits, 0);
    if (number.kind == KS_FLOAT)
        ks_buf_printf(out, "%.*g", scalar == KS_TYPE_DOUBLE ? DOUBLE_DIGITS : FLOAT_DIGITS,
                      isnan(number.f) ? NAN : number.f);
    else
        ks_value_print(out, number);
    return true;
}

static bool describe_flaw(const ks_verifier *verifier, size_t k, const ks_difference *difference,
                          const char **flaw)
{
    const ks_comparison *comparison = &verifier->comparisons[k];
    const ks_plan_buffer *buffer = verifier->buffers[k];
    uint64_t index = comparison->count - difference->first_from_end;
    ks_buf text = {0};
    ks_buf_printf(&text, "%s[%llu]: expected ", buffer->name, (ks_u64)index);
    bool read =
        print_element(verifier, comparison->expected, verifier->answers[k]->scalar, index, &text);
    ks_buf_add_text(&text, ", found ");
    read = read && print_element(verifier, comparison->found, buffer->type.scalar, index, &text);
    ks_buf_printf(&text, "; %llu of %llu elements are wrong (rtol %.3g, atol %.3g)",
                  difference->wrong, (ks_u64)verifier->answers[k]->written, comparison->rtol,
                  comparison->atol);
    *flaw = ks_buf_keep(&text, verifier->ask->arena);
    return read;
}

static void note_errors(const ks_verifier *verifier, const ks_difference *differences, ks_row *row)
{
    for (size_t k = 0; k < verifier->count; k++) {
        const ks_answer *answer = verifier->answers[k];
        double error = sqrt(differences[k].squared_error);
        row->verified = 1;
        row->max_abs_error = fmax(row->max_abs_error, differences[k].max_error);
        row->relative_error = fmax(row->relative_error, error > 0 ? error / answer->norm : 0);
        row->reference_ms = fmax(row->reference_ms, answer->reference_ms);
    }
}

bool ks_verifier_judge(const ks_verifier *verifier, bool audit, ks_row *row, ks_verdict *verdict)
{
    size_t count = verifier->count;
    ks_difference *differences = ks_arena_alloc(verifier->ask->arena, count, sizeof *differences);
    ks_damage damage = KS_INTACT;
    const char *deed = NULL;
    ks_inspection outputs = {.comparisons = verifier->comparisons,
                             .comparison_count = count,
                             .differences = differences};
    *verdict = (ks_verdict){0};
    if (!(audit ? ks_buffer_cache_audit(verifier->cache, verifier->comparisons, count, differences,
                                        &damage, &deed)
                : KS_DEVICE(verifier->device, inspect, &outputs)))
        return false;
    note_errors(verifier, differences, row);
    for (size_t k = 0; k < count && !verdict->flaw; k++)
        if (differences[k].wrong && !describe_flaw(verifier, k, &differences[k], &verdict->flaw))
            return false;
    if (verdict->flaw && !audit &&
        !ks_buffer_cache_audit(verifier->cache, NULL, 0, NULL, &damage, &deed))
        return false;
    verdict->strayed = damage == KS_STRAY_WRITE;
    /* A job that verifies nothing need not have said which arrays are outputs. */
    if (damage == KS_INPUT_CHANGED && count == 0)
        ks_buf_printf(verifier->ask->notes, "a variant %s\n", deed);
    else if (damage != KS_INTACT)
        verdict->flaw =
            ks_arena_format(verifier->ask->arena, "the kernel %s%s%s", deed,
                            verdict->flaw ? "\n" : "", verdict->flaw ? verdict->flaw : "");
    return true;
}
