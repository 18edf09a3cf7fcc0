#include "runner/array_contents.h"

#include "base/random.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_THREADS = 8, LEAST_PER_THREAD = 1 << 17, RANDOM_INTEGERS = 100 };
static const double NARROWING = 0.75;

/* One thread's part of an array. */
typedef struct {
    const ks_recipe *recipe;
    const ks_expr *expr;
    const ks_array *file;
    ks_array *array;
    size_t first, end;
    bool made;
    ks_error err;
} share;

static ks_value random_number(const ks_fill *fill, ks_scalar scalar, size_t index)
{
    ks_rng rng = {ks_mix(fill->seed) + ks_mix(index)};
    if (fill->kind == KS_FILL_NORMAL)
        return ks_float(ks_rng_normal(&rng) * fill->scale);
    if (fill->kind == KS_FILL_UNIFORM)
        return ks_scalar_is_float(scalar)
                   ? ks_float(fill->low + ks_rng_unit(&rng) * (fill->high - fill->low))
                   : ks_int((int64_t)fill->low +
                            (int64_t)ks_rng_below(&rng, (uint64_t)(fill->high - fill->low) + 1));
    if (ks_scalar_is_float(scalar))
        return ks_float((double)(ks_rng_next(&rng) >> 11) * 0x1p-53 * fill->scale);
    uint64_t bound = scalar == KS_TYPE_BOOL ? 2
                     : fill->scale > 1      ? (uint64_t)fill->scale
                                            : RANDOM_INTEGERS;
    return ks_int((int64_t)ks_rng_below(&rng, bound));
}

static ks_value changed(const ks_recipe *recipe, ks_scalar scalar, size_t index, ks_value number)
{
    if (recipe->change == KS_AS_FILLED)
        return number;
    double x = ks_value_number(number);
    double low = recipe->fill.low;
    /* The same for equal fills, which may be copies of one array. */
    ks_rng rng = {ks_mix(~recipe->fill.seed) + ks_mix(index)};
    switch (recipe->change) {
    case KS_NARROWED:
        x = low + (x - low) * NARROWING;
        return ks_scalar_is_float(scalar) ? ks_float(x) : ks_int(llround(x));
    case KS_SHAKEN:
        return ks_float(x * (1 + ks_rng_unit(&rng)) / 2);
    case KS_MIXED_SIGNS:
        return ks_float(ks_rng_next(&rng) & 1 ? x : -x);
    case KS_NEGATIVE:
        return ks_float(-fabs(x));
    default:
        return ks_float(recipe->change == KS_LARGE ? x * KS_RESCALING : x / KS_RESCALING);
    }
}

static bool store(share *part, size_t index, ks_value number)
{
    ks_array *array = part->array;
    if (number.kind == KS_FLOAT && array->scalar == KS_TYPE_FLOAT) { /* by far the commonest */
        ((float *)array->items)[index] = (float)number.f;
        return true;
    }
    if (ks_scalar_store(array->scalar, array->items, index, number))
        return true;
    ks_buf shown = {0};
    ks_value_print(&shown, number);
    ks_error_set(&part->err, KS_BAD_INPUT, "element %zu is %.100s, which is no %s", index,
                 ks_buf_text(&shown), ks_scalar_name(array->scalar));
    ks_buf_free(&shown);
    return false;
}

static void *make_share(void *context)
{
    share *part = context;
    const ks_recipe *recipe = part->recipe;
    ks_value *slots = ks_alloc(recipe->name_count + 1, sizeof *slots);
    for (size_t i = 0; i < recipe->name_count; i++)
        slots[i] = recipe->values[i];
    bool varies = ks_expr_uses(part->expr, recipe->name_count);
    ks_arena scratch = {0};
    ks_value number = ks_int(0);
    bool made = true;
    for (size_t i = part->first; made && i < part->end; i++) {
        if (part->file) {
            number = ks_scalar_load(part->file->scalar, part->file->items, i);
        } else if (!part->expr) {
            number = random_number(&recipe->fill, part->array->scalar, i);
        } else if (varies || i == part->first) {
            ks_arena_reset(&scratch);
            slots[recipe->name_count] = ks_int((int64_t)i);
            made = ks_expr_eval(part->expr, slots, &scratch, &number, &part->err);
        }
        made = made && store(part, i, changed(recipe, part->array->scalar, i, number));
    }
    part->made = made;
    ks_arena_free(&scratch);
    free(slots);
    return NULL;
}

static size_t thread_count(size_t count)
{
    cpu_set_t cores;
    size_t usable = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
    return KS_MIN(KS_MIN(usable, MAX_THREADS), count / LEAST_PER_THREAD + 1);
}

static bool make_in_parallel(share whole, ks_error *err)
{
    size_t count = whole.array->count;
    size_t threads = thread_count(count);
    share parts[MAX_THREADS];
    pthread_t helpers[MAX_THREADS];
    bool started[MAX_THREADS];
    for (size_t t = 0; t < threads; t++) {
        parts[t] = whole;
        parts[t].first = count * t / threads;
        parts[t].end = count * (t + 1) / threads;
        started[t] =
            t + 1 < threads && pthread_create(&helpers[t], NULL, make_share, &parts[t]) == 0;
        if (!started[t])
            make_share(&parts[t]);
    }
    bool made = true;
    for (size_t t = 0; t < threads; t++) {
        if (started[t])
            pthread_join(helpers[t], NULL);
        if (made && !parts[t].made)
            *err = parts[t].err;
        made = made && parts[t].made;
    }
    return made;
}

static bool read_file(const ks_fill *fill, ks_scalar scalar, size_t count, ks_array *file,
                      ks_error *err)
{
    if (!ks_array_read(fill->path, fill->raw ? &scalar : NULL, file, err))
        return false;
    if (file->count == count && memcmp(&file->digest, &fill->digest, sizeof fill->digest) == 0)
        return true;
    return ks_fail(err, KS_BAD_INPUT, "%s has changed since the sweep began", fill->path);
}

static const ks_expr *parse_rule(const ks_recipe *recipe, ks_arena *arena, ks_error *err)
{
    const char **names = ks_arena_alloc(arena, recipe->name_count + 1, sizeof *names);
    for (size_t i = 0; i < recipe->name_count; i++)
        names[i] = recipe->names[i];
    names[recipe->name_count] = "i";
    return ks_expr_parse(arena, recipe->text, (ks_scope){names, recipe->name_count + 1}, err);
}

bool ks_array_make(const ks_recipe *recipe, ks_scalar scalar, size_t count, bool keep_file_type,
                   ks_array *array, ks_error *err)
{
    *array = (ks_array){.scalar = scalar, .count = count};
    ks_arena arena = {0};
    ks_array file = {0};
    share whole = {.recipe = recipe, .array = array};
    bool made = true;
    if (recipe->fill.kind == KS_FILL_FILE) {
        whole.file = &file;
        made = read_file(&recipe->fill, scalar, count, &file, err);
        if (made && (keep_file_type || file.scalar == scalar) && recipe->change == KS_AS_FILLED) {
            *array = file;
            return true;
        }
    } else if (recipe->fill.kind == KS_FILL_RULE) {
        whole.expr = parse_rule(recipe, &arena, err);
        made = whole.expr != NULL;
    }
    size_t memory_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    if (made && count > memory_bytes / ks_scalar_bytes(scalar))
        made = ks_fail(err, KS_BAD_INPUT, "%zu numbers do not fit in this node's memory", count);
    if (made)
        array->items = ks_alloc(count, ks_scalar_bytes(scalar));
    made = made && (recipe->fill.kind == KS_FILL_NONE || make_in_parallel(whole, err));
    if (!made) {
        free(array->items);
        array->items = NULL;
    }
    free(file.items);
    ks_arena_free(&arena);
    return made;
}

bool ks_array_make_watched(ks_open_device *device, const ks_recipe *recipe, ks_scalar scalar,
                           size_t count, bool keep_file_type, ks_array *array, ks_error *err)
{
    static const double LEAST_S = 1800, EACH_NUMBER_S = 1e-6;
    device->watch(KS_BLAME_JOB, LEAST_S + EACH_NUMBER_S * (double)count);
    bool made = ks_array_make(recipe, scalar, count, keep_file_type, array, err);
    device->watch(KS_BLAME_JOB_CHORE, device->chore_s);
    return made;
}
