/* Checks that each name in a step, a struct or a view stands for an argument of the right kind. */
#include "base/suggest.h"
#include "job_file/reader.h"
#include "variant/arguments.h"

typedef struct {
    const ks_job *job;
    const ks_kernel *kernel;
    ks_error *err;
} checker;

static bool find(const checker *c, const char *name, const char *where, size_t *index)
{
    size_t count = c->job->argument_count + c->kernel->argument_count;
    *index = ks_argument_index(c->job, c->kernel, name);
    if (*index < count)
        return true;
    ks_arena arena = {0};
    const char **names = ks_arena_alloc(&arena, count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = ks_argument_at(c->job, c->kernel, i)->name;
    ks_error_set(c->err, KS_BAD_INPUT, "%s: there is no argument '%.200s'", where, name);
    if (ks_scope_has(c->job->scope, name))
        ks_error_append(c->err, "; to pass its value, write {type: int32, value: %s}", name);
    else
        ks_error_suggest(c->err, name, names, count);
    ks_arena_free(&arena);
    return false;
}

/* Anything but numbers must be declared above `self`, so that no struct can hold itself. */
static bool check_targets(const checker *c, const ks_argument *argument, size_t self)
{
    for (size_t i = 0; i < argument->field_count; i++)
        if (!check_targets(c, &argument->fields[i], self))
            return false;
    size_t index = 0;
    if (!argument->target || !find(c, argument->target, argument->where, &index))
        return !argument->target;
    const ks_argument *target = ks_argument_at(c->job, c->kernel, index);
    if ((argument->view || argument->offset.expr) && !target->is_array)
        return ks_fail(c->err, KS_BAD_INPUT,
                       "%s: '%s' is not an array; name an argument that has a `size`",
                       argument->where, target->name);
    return target->form == KS_FORM_NUMBERS || index < self ||
           ks_fail(c->err, KS_BAD_INPUT,
                   "%s: '%s' must be declared before the argument that holds it", argument->where,
                   target->name);
}

bool ks_check_steps(const ks_job *job, const ks_kernel *kernel, ks_error *err)
{
    const checker *c = &(checker){job, kernel, err};
    for (size_t i = 0; i < ks_argument_count(job, kernel); i++) {
        const ks_argument *argument = ks_argument_at(job, kernel, i);
        bool is_own = i >= job->argument_count && i - job->argument_count < kernel->argument_count;
        if (is_own && ks_argument_index(job, kernel, argument->name) != i)
            return ks_fail(err, KS_BAD_INPUT,
                           "%s: there is an argument '%s' already; to pass that one, give its name "
                           "alone, or else rename this one",
                           argument->where, argument->name);
        if (!check_targets(c, argument, i))
            return false;
    }
    size_t index = 0;
    for (size_t s = 0; s < kernel->step_count; s++) {
        const ks_step_rule *step = &kernel->steps[s];
        for (size_t i = 0; i < step->argument_count; i++)
            if (step->arguments[i][0] && !find(c, step->arguments[i], step->where, &index))
                return false;
    }
    return true;
}
