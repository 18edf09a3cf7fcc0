#include "runner/answer.h"

#include "base/random.h"
#include "base/stats.h"
#include "runner/data.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_POISON = 0xff,  /* a NaN in every float type */
    SECOND_POISON = 0x3c, /* a modest number in every type */
    SCALE_SAMPLES = 4096,
    REFERENCE_SAMPLES = 5,
    REFERENCE_PATIENCE = 30, /* a naive kernel may take this many of a variant's timeouts */
};
static const double QUICK_REFERENCE_MS = 50;

ks_element ks_element_of(ks_scalar scalar)
{
    bool is_signed = scalar == KS_TYPE_INT8 || scalar == KS_TYPE_INT16 || scalar == KS_TYPE_INT32 ||
                     scalar == KS_TYPE_INT64;
    return (ks_element){scalar == KS_TYPE_BFLOAT16   ? KS_BRAIN_FLOAT
                        : ks_scalar_is_float(scalar) ? KS_IEEE
                        : is_signed                  ? KS_SIGNED
                                                     : KS_UNSIGNED,
                        (int)ks_scalar_bytes(scalar)};
}

static inline double number_at(ks_element type, const void *items, size_t index)
{
    return ks_check_number(type, ks_check_bits((uintptr_t)items, type.bytes, index));
}

/* The scale is the median size of the answers that are not zero: unlike a mean, one huge answer
 * cannot make it excuse errors in all the others. It is taken from an even sample. */
static void find_scale(const ks_array *array, const uint8_t *skip, ks_answer *answer)
{
    ks_element type = ks_element_of(array->scalar);
    double sample[SCALE_SAMPLES];
    size_t kept = 0;
    size_t seen = 0;
    size_t next = 0;
    size_t stride = 1;
    double squares = 0;
    for (size_t i = 0; i < array->count; i++) {
        double size = fabs(number_at(type, array->items, i));
        if (!(size > 0 && size < INFINITY) || (skip && skip[i]))
            continue;
        squares += size * size;
        if (seen++ != next)
            continue;
        if (kept == SCALE_SAMPLES) {
            for (kept = 0; kept < SCALE_SAMPLES / 2; kept++)
                sample[kept] = sample[2 * kept];
            stride *= 2;
        }
        sample[kept++] = size;
        next +=
            stride / 2 + 1 + ks_mix(i) % stride; /* uneven, lest it fall in step with the rows */
    }
    answer->scale = kept ? ks_stats_of(sample, kept).median : 0;
    answer->norm = sqrt(squares);
}

/* With `skip`, array->items must have room for a copy of it at its end. */
static bool keep_answer(ks_bench *bench, ks_key key, const char *name, const ks_array *array,
                        const uint8_t *skip, ks_block **block)
{
    ks_answer answer = {.scalar = array->scalar,
                        .count = array->count,
                        .written = array->count,
                        .reference_ms = NAN};
    size_t bytes = array->count * ks_scalar_bytes(array->scalar);
    for (size_t i = 0; skip && i < array->count; i++)
        answer.written -= skip[i];
    if (skip && answer.written < answer.count) {
        memcpy((char *)array->items + bytes, skip, array->count);
        bytes += array->count;
    }
    find_scale(array, skip, &answer);
    if (!ks_stock_make(bench, key, name, KS_BLOCK_HIDDEN, bytes, array->items, block))
        return false;
    (*block)->answer = answer;
    return true;
}

static bool obtain_expected(ks_bench *bench, const ks_operand *operand, ks_block **block)
{
    ks_key key = ks_block_key("expected", operand, &operand->expect);
    if (!ks_stock_find(bench, key, block) || *block)
        return !bench->fault;
    bool widen =
        operand->expect.fill.kind == KS_FILL_RULE && ks_scalar_is_float(operand->type.scalar);
    ks_array array;
    if (!ks_data_make(&operand->expect, widen ? KS_TYPE_DOUBLE : operand->type.scalar,
                      operand->count, true, &array, &bench->err))
        return ks_bench_refuse(bench, "cannot work out what '%s' should be: %s", operand->name,
                               bench->err.message);
    bool kept = keep_answer(bench, key, operand->name, &array, NULL, block);
    free(array.items);
    return kept;
}

/* One output of the reference kernel, on the host. */
typedef struct {
    const ks_operand *operand; /* NULL when this operand needs no answer from the reference */
    ks_key key;
    ks_array first, second; /* after starting from each poison */
    uint8_t *skip;
} output;

static bool run_from(ks_bench *bench, ks_stage *stage, uint8_t poison, output *outputs,
                     double *time_ms)
{
    const ks_call *call = stage->call;
    for (size_t i = 0; i < call->operand_count; i++)
        if (ks_operand_is_poisoned(&call->operands[i]) && call->operands[i].count &&
            !KS_DEVICE(bench, set, stage->addresses[i], poison,
                       ks_operand_bytes(&call->operands[i])))
            return false;
    double occupancy = 0;
    if (!KS_DEVICE(bench, launch, &stage->order, time_ms, &occupancy))
        return false;
    bench->kernel_ms += *time_ms;
    for (size_t i = 0; i < call->operand_count; i++) {
        const ks_operand *operand = outputs[i].operand;
        if (!operand)
            continue;
        size_t bytes = ks_operand_bytes(operand);
        ks_array *array = poison == FIRST_POISON ? &outputs[i].first : &outputs[i].second;
        *array = (ks_array){operand->type.scalar,
                            operand->count,
                            ks_realloc(NULL, bytes + operand->count, 1),
                            {{0}}};
        if (bytes && !KS_DEVICE(bench, download, array->items, stage->addresses[i], bytes))
            return false;
    }
    return true;
}

/* Floats without a NaN were all written, and from nothing that the array held before. */
static bool is_in_doubt(const output *out)
{
    if (!out->operand || !ks_operand_is_poisoned(out->operand))
        return false;
    ks_element type = ks_element_of(out->first.scalar);
    bool doubt = !ks_scalar_is_float(out->first.scalar);
    for (size_t i = 0; !doubt && i < out->first.count; i++)
        doubt = isnan(number_at(type, out->first.items, i));
    return doubt;
}

/* An element that kept both poisons was never written. One that changed with them was read. */
static bool find_unwritten(ks_bench *bench, output *out)
{
    ks_element type = ks_element_of(out->first.scalar);
    ks_u64 ones = ~0ULL >> (64 - 8 * type.bytes);
    out->skip = ks_alloc(out->first.count, 1);
    for (size_t i = 0; i < out->first.count; i++) {
        ks_u64 first = ks_check_bits((uintptr_t)out->first.items, type.bytes, i);
        ks_u64 second = ks_check_bits((uintptr_t)out->second.items, type.bytes, i);
        out->skip[i] = first == ones && second == ones / 0xff * SECOND_POISON;
        bool differs =
            ks_scalar_is_float(out->first.scalar)
                ? isnan(ks_check_number(type, first)) && !isnan(ks_check_number(type, second))
                : first != second;
        if (differs && !out->skip[i])
            return ks_bench_refuse(bench,
                                   "its result in '%s' depends on what that array held before; "
                                   "give it 'access: inout' and a fill",
                                   out->operand->name);
    }
    return true;
}

static bool time_reference(ks_bench *bench, const ks_stage *stage, double *time_ms)
{
    double samples[REFERENCE_SAMPLES];
    if (*time_ms > QUICK_REFERENCE_MS)
        return true;
    if (!KS_DEVICE(bench, sample, &stage->order, REFERENCE_SAMPLES, samples))
        return false;
    ks_stats stats = ks_stats_of(samples, REFERENCE_SAMPLES);
    bench->kernel_ms += stats.mean * REFERENCE_SAMPLES;
    *time_ms = stats.median;
    return true;
}

static bool run_reference(ks_bench *bench, const ks_call *call, output *outputs, double *time_ms)
{
    ks_stage stage;
    if (!ks_stage_arrays(bench, call, &stage))
        return false;
    ks_bench_watch(bench, KS_BLAME_JOB, bench->timing.timeout_s * REFERENCE_PATIENCE);
    ks_stock_expose(bench->stock);
    bool ok =
        ks_stage_load(bench, &stage) && run_from(bench, &stage, FIRST_POISON, outputs, time_ms);
    bool ran_twice = false;
    for (size_t i = 0; ok && i < call->operand_count; i++) {
        if (!is_in_doubt(&outputs[i]))
            continue;
        ok = (ran_twice || run_from(bench, &stage, SECOND_POISON, outputs, time_ms)) &&
             find_unwritten(bench, &outputs[i]);
        ran_twice = true;
    }
    ks_damage damage = KS_INTACT;
    const char *deed = NULL;
    ok = ok && time_reference(bench, &stage, time_ms) &&
         ks_stock_audit(bench, NULL, 0, NULL, &damage, &deed);
    if (ok && damage != KS_INTACT)
        (void)ks_bench_refuse(bench, "it %s", deed);
    if (!ks_stage_clear(bench, &stage))
        return false;
    ks_bench_watch(bench, KS_BLAME_JOB, KS_ARRAY_TIMEOUT_S);
    return true;
}

static bool make_references(ks_bench *bench, const ks_call *call, output *outputs,
                            ks_block **answers)
{
    double time_ms = NAN;
    bool ok = run_reference(bench, call, outputs, &time_ms);
    for (size_t i = 0; i < call->operand_count; i++) {
        output *out = &outputs[i];
        if (ok && out->operand && !answers[i]) {
            ok = keep_answer(bench, out->key, out->operand->name, &out->first, out->skip,
                             &answers[i]);
            if (ok)
                answers[i]->answer.reference_ms = time_ms;
        }
        free(out->first.items);
        free(out->second.items);
        free(out->skip);
    }
    return ok;
}

static bool obtain_references(ks_bench *bench, const ks_plan *plan, ks_block **answers)
{
    const ks_call *call = &plan->reference;
    ks_buf facts = {0};
    ks_call_describe(&facts, call);
    ks_key key = ks_key_of(facts.data, facts.size);
    ks_buf_free(&facts);
    output *outputs = ks_arena_alloc(&bench->arena, call->operand_count, sizeof *outputs);
    bool missing = false;
    /* Arguments, unlike symbols, have the same places in both calls. */
    for (size_t i = 0; i < call->operand_count; i++) {
        if (!ks_operand_is_output(&call->operands[i]) || answers[i])
            continue;
        outputs[i] = (output){.operand = &call->operands[i], .key = {key.high, key.low + i}};
        if (!ks_stock_find(bench, outputs[i].key, &answers[i]))
            return false;
        missing = missing || !answers[i];
    }
    if (!missing || make_references(bench, call, outputs, answers))
        return true;
    ks_error_prefix(&bench->err, "the reference kernel");
    return false;
}

bool ks_answers_obtain(ks_bench *bench, const ks_plan *plan, ks_block **answers)
{
    const ks_call *call = &plan->call;
    for (size_t i = 0; i < call->operand_count; i++)
        if (ks_operand_is_output(&call->operands[i]) &&
            call->operands[i].expect.fill.kind != KS_FILL_NONE &&
            !obtain_expected(bench, &call->operands[i], &answers[i]))
            return false;
    if (plan->has_reference && !obtain_references(bench, plan, answers))
        return false;
    bool any = false;
    for (size_t i = 0; i < call->operand_count; i++) {
        const ks_operand *operand = &call->operands[i];
        if (answers[i] && answers[i]->answer.written == 0) {
            answers[i] = NULL; /* perhaps scratch space that the reference has no use for */
            if (operand->count > 0)
                ks_buf_printf(&bench->notes,
                              "the reference kernel does not write to '%s', so it is not checked\n",
                              operand->name);
        }
        if (!answers[i])
            continue;
        any = true;
        if (answers[i]->answer.count > operand->count)
            return ks_bench_refuse(bench,
                                   "'%s' is larger in the reference than in the variant; its size "
                                   "should not depend on verify.params",
                                   operand->name);
        if (answers[i]->answer.scale == 0)
            ks_buf_printf(&bench->notes,
                          "the right answer for '%s' has nothing but zeros, infinities and "
                          "NaNs, which checks little; are the inputs filled?\n",
                          operand->name);
    }
    if (plan->has_reference && !any)
        return ks_bench_refuse(
            bench, "the reference kernel wrote to none of the outputs; check its launch");
    return true;
}
