#include "runner/verify.h"

#include "runner/answer.h"

#include <math.h>
#include <string.h>

enum { FLOAT_DIGITS = 9, DOUBLE_DIGITS = 16 };

struct ks_verifier {
    const ks_stage *stage;
    size_t count;
    ks_comparison *comparisons;
    const ks_operand **operands;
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
    default:
        return 0;
    }
}

/* Inputs that are rounded more coarsely than the reference's limit any output's accuracy. */
static double input_rtol(const ks_plan *plan)
{
    double rtol = 0;
    size_t count =
        plan->has_reference ? KS_MIN(plan->call.operand_count, plan->reference.operand_count) : 0;
    for (size_t i = 0; i < count; i++) {
        const ks_operand *own = &plan->call.operands[i];
        const ks_operand *theirs = &plan->reference.operands[i];
        if (strcmp(own->name, theirs->name) == 0 && own->type.scalar != theirs->type.scalar)
            rtol = fmax(rtol, default_rtol(own->type.scalar));
    }
    return rtol;
}

static ks_comparison comparison_of(const ks_operand *operand, ks_address found,
                                   const ks_block *block, double least_rtol)
{
    const ks_answer *answer = &block->answer;
    double rtol = operand->rtol;
    if (isnan(rtol) && ks_scalar_is_float(operand->type.scalar))
        rtol = fmax(fmax(default_rtol(operand->type.scalar), default_rtol(answer->scalar)),
                    least_rtol);
    rtol = isnan(rtol) ? 0 : rtol;
    return (ks_comparison){
        .found = found,
        .expected = block->address,
        .skip = answer->written < answer->count
                    ? block->address + answer->count * ks_scalar_bytes(answer->scalar)
                    : 0,
        .count = answer->count,
        .found_type = ks_element_of(operand->type.scalar),
        .expected_type = ks_element_of(answer->scalar),
        .rtol = rtol,
        .atol = isnan(operand->atol) ? rtol * answer->scale : operand->atol,
    };
}

ks_verifier *ks_verifier_create(ks_bench *bench, const ks_plan *plan, const ks_stage *stage,
                                ks_block *const *answers)
{
    size_t most = plan->call.operand_count;
    ks_verifier *verifier = ks_arena_alloc(&bench->arena, 1, sizeof *verifier);
    verifier->stage = stage;
    verifier->comparisons = ks_arena_alloc(&bench->arena, most, sizeof *verifier->comparisons);
    verifier->operands = ks_arena_alloc(&bench->arena, most, sizeof *verifier->operands);
    verifier->answers = ks_arena_alloc(&bench->arena, most, sizeof *verifier->answers);
    for (size_t i = 0; i < most; i++) {
        if (!answers[i])
            continue;
        size_t k = verifier->count++;
        verifier->operands[k] = &plan->call.operands[i];
        verifier->answers[k] = &answers[i]->answer;
        verifier->comparisons[k] =
            comparison_of(verifier->operands[k], stage->addresses[i], answers[i], input_rtol(plan));
    }
    return verifier;
}

bool ks_verifier_poison(ks_bench *bench, const ks_verifier *verifier)
{
    const ks_call *call = verifier->stage->call;
    for (size_t i = 0, k = 0; i < call->operand_count; i++) {
        const ks_operand *operand = &call->operands[i];
        const ks_comparison *comparison = k < verifier->count && verifier->operands[k] == operand
                                              ? &verifier->comparisons[k++]
                                              : NULL;
        if (!ks_operand_is_poisoned(operand) || operand->count == 0)
            continue;
        if ((!comparison || comparison->count < operand->count) &&
            !KS_DEVICE(bench, set, verifier->stage->addresses[i], 0xff, ks_operand_bytes(operand)))
            return false;
        if (comparison && !KS_DEVICE(bench, poison, comparison))
            return false;
    }
    return true;
}

static bool print_element(ks_bench *bench, ks_address start, ks_scalar scalar, uint64_t index,
                          ks_buf *out)
{
    uint64_t bits = 0;
    size_t bytes = ks_scalar_bytes(scalar);
    if (!KS_DEVICE(bench, download, &bits, start + index * bytes, bytes))
        return false;
    ks_value number = ks_scalar_load(scalar, &bits, 0);
    if (number.kind == KS_FLOAT)
        ks_buf_printf(out, "%.*g", scalar == KS_TYPE_DOUBLE ? DOUBLE_DIGITS : FLOAT_DIGITS,
                      isnan(number.f) ? NAN : number.f);
    else
        ks_value_print(out, number);
    return true;
}

static bool describe_flaw(ks_bench *bench, const ks_verifier *verifier, size_t k,
                          const ks_difference *difference, const char **flaw)
{
    const ks_comparison *comparison = &verifier->comparisons[k];
    const ks_operand *operand = verifier->operands[k];
    uint64_t index = comparison->count - difference->first_from_end;
    ks_buf text = {0};
    ks_buf_printf(&text, "%s[%llu]: expected ", operand->name, (ks_u64)index);
    bool read =
        print_element(bench, comparison->expected, verifier->answers[k]->scalar, index, &text);
    ks_buf_add_text(&text, ", found ");
    read = read && print_element(bench, comparison->found, operand->type.scalar, index, &text);
    ks_buf_printf(&text, "; %llu of %llu elements are wrong (rtol %.3g, atol %.3g)",
                  difference->wrong, (ks_u64)verifier->answers[k]->written, comparison->rtol,
                  comparison->atol);
    *flaw = ks_arena_strdup(&bench->arena, text.data);
    ks_buf_free(&text);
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

bool ks_verifier_judge(ks_bench *bench, const ks_verifier *verifier, bool audit, ks_row *row,
                       ks_verdict *verdict)
{
    size_t count = verifier->count;
    ks_difference *differences = ks_arena_alloc(&bench->arena, count, sizeof *differences);
    ks_damage damage = KS_INTACT;
    const char *deed = NULL;
    *verdict = (ks_verdict){0};
    if (!(audit ? ks_stock_audit(bench, verifier->comparisons, count, differences, &damage, &deed)
                : KS_DEVICE(bench, inspect, NULL, 0, NULL, verifier->comparisons, count,
                            differences)))
        return false;
    note_errors(verifier, differences, row);
    for (size_t k = 0; k < count && !verdict->flaw; k++)
        if (differences[k].wrong &&
            !describe_flaw(bench, verifier, k, &differences[k], &verdict->flaw))
            return false;
    if (verdict->flaw && !audit && !ks_stock_audit(bench, NULL, 0, NULL, &damage, &deed))
        return false;
    verdict->strayed = damage == KS_STRAY_WRITE;
    /* A job that verifies nothing need not have said which arrays are outputs. */
    if (damage == KS_INPUT_CHANGED && count == 0)
        ks_buf_printf(&bench->notes, "a variant %s\n", deed);
    else if (damage != KS_INTACT)
        verdict->flaw =
            ks_arena_format(&bench->arena, "the kernel %s%s%s", deed, verdict->flaw ? "\n" : "",
                            verdict->flaw ? verdict->flaw : "");
    return true;
}
