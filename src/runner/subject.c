#include "runner/subject.h"

#include "base/random.h"

#include <math.h>

enum {
    DRAWS = 4, /* sets of inputs for timed launches, the job's own among them */
    COSTLY_DRAWS = 2,
    OTHER_SETS = 6, /* that a candidate meets besides */
    PLACES = 2,
};
static const double SAVE_TIMEOUT_S = 1800; /* for any disk */
static const double COSTLY_REFERENCE_MS = 250;
/* A variation outside the job's domain may keep the reference from ever ending. */
static const double FOREIGN_TIMEOUT_S = 10, FOREIGN_SLOWDOWN = 10;
/* An answer that is a statistic of its inputs, such as a mean, hardly differs between draws. */
static const ks_variation NARROW = {.draw = DRAWS, .change = KS_NARROWED};
static const ks_variation DECOY = {DRAWS, KS_NARROWED, .changes_fixed = true, .place = PLACES};

/* The variant on one set of inputs. */
typedef struct {
    ks_plan plan, reference;
    ks_expectation ask;
    ks_variation variation;
    ks_block **answers;
    ks_bound_plan *bound;
    ks_verifier *verifier;
    ks_arena arena;
} trial;

struct ks_subject {
    ks_open_device *device;
    ks_buffer_cache *cache;
    const ks_expectation *ask;
    ks_row *row;
    ks_subject_state state;
    trial trials[2], *now; /* the other may still have the program */
    ks_bound_plan *loaded;
    ks_answer *own_answers;
    bool has_function, has_views;
    size_t draws, launches, left_in_load;
};

ks_subject *ks_subject_create(ks_open_device *device, ks_buffer_cache *cache,
                              const ks_expectation *ask, bool is_distrusted, ks_row *row)
{
    const ks_plan *plan = ask->plan;
    ks_subject *self = ks_arena_alloc(ask->arena, 1, sizeof *self);
    *self = (ks_subject){device,
                         cache,
                         ask,
                         row,
                         .state.is_distrusted = is_distrusted,
                         .now = self->trials,
                         .own_answers =
                             ks_arena_alloc(ask->arena, plan->buffer_count, sizeof(ks_answer)),
                         .has_function = ks_plan_has_function(plan)};
    for (const ks_plan_buffer *b = plan->buffers; b < plan->buffers + plan->buffer_count; b++) {
        self->has_views |= b->kind == KS_BUFFER_VIEW;
        if (b->kind == KS_BUFFER_ARRAY) /* with its answer or its start */
            self->state.array_bytes += ks_buffer_bytes(b) * (ks_buffer_is_written(b) ? 2 : 1);
    }
    ks_plan unused;
    self->state.has_new_inputs =
        is_distrusted && ask->reference &&
        ks_plan_vary(ask->reference, NULL, (ks_variation){.draw = 1}, ask->arena, &unused);
    return self;
}

const ks_subject_state *ks_subject_state_of(const ks_subject *self)
{
    return &self->state;
}

static bool unload(ks_subject *self)
{
    ks_bound_plan *loaded = self->loaded;
    self->loaded = NULL;
    return loaded ? ks_bound_unload(loaded) : !self->device->fault;
}

bool ks_subject_close(ks_subject *self)
{
    bool is_sound = unload(self);
    for (size_t i = 0; i < KS_COUNT(self->trials); i++)
        ks_arena_free(&self->trials[i].arena);
    return is_sound;
}

/* Starts the next trial. */
static trial *vary(ks_subject *self, ks_variation variation)
{
    const ks_expectation *own = self->ask;
    trial *t = self->now = &self->trials[self->now == self->trials];
    ks_arena_reset(&t->arena);
    *t = (trial){.ask = *own, .variation = variation, .arena = t->arena};
    t->ask.arena = &t->arena;
    t->ask.plan = &t->plan;
    t->ask.is_varied = ks_plan_vary(own->plan, own->reference, variation, &t->arena, &t->plan);
    if (self->state.has_loaded)
        t->ask.notes = NULL;
    if (!own->reference)
        return t;
    t->ask.reference = &t->reference;
    t->ask.is_varied |= ks_plan_vary(own->reference, NULL, variation, &t->arena, &t->reference);
    if (t->ask.is_varied)
        t->ask.reference_key.high ^= ks_mix((uint64_t)variation.draw << 32 | variation.change << 1 |
                                            variation.changes_fixed);
    if (variation.change > KS_NARROWED)
        t->ask.reference_timeout_s =
            fmin(own->reference_timeout_s,
                 FOREIGN_TIMEOUT_S + FOREIGN_SLOWDOWN * fmax(self->row->reference_ms, 0) / 1e3);
    return t;
}

static bool find_answers(ks_subject *self, trial *t)
{
    self->device->watch(KS_BLAME_JOB_CHORE, self->device->chore_s);
    t->answers = ks_expected_outputs(self->device, self->cache, &t->ask);
    self->state.is_jobs_fault = !t->answers;
    return t->answers != NULL;
}

static bool bind(ks_subject *self, trial *t)
{
    self->device->watch(KS_BLAME_JOB_CHORE, self->device->chore_s);
    t->bound = ks_plan_bind(&t->plan, self->device, self->cache, t->ask.timing->flush_l2,
                            t->ask.kernel_ms, &t->arena);
    self->state.is_jobs_fault = !t->bound;
    if (t->bound && t->ask.timing->timer == KS_TIMER_RETURNED)
        ks_bound_use_returned_times(t->bound);
    if (!t->bound || !t->answers)
        return t->bound != NULL;
    ks_output_place *places = ks_arena_alloc(&t->arena, t->plan.buffer_count, sizeof *places);
    for (size_t i = 0; i < t->plan.buffer_count; i++)
        if (ks_buffer_is_output(&t->plan.buffers[i]))
            places[i] =
                (ks_output_place){ks_bound_address(t->bound, i), ks_bound_start(t->bound, i)};
    t->verifier = ks_verifier_create(self->device, self->cache, &t->ask, t->answers, places,
                                     self->own_answers, t->variation.change);
    return true;
}

/* Leaves the trial ready to launch, with the program that is loaded, or else with a new one. */
static bool set_up(ks_subject *self, trial *t)
{
    if (!bind(self, t))
        return false;
    /* The driver compiles PTX as it loads it, and a host function's library runs its constructors.
     */
    if (t->plan.is_assembly || self->has_function)
        self->device->watch(KS_BLAME_VARIANT, t->ask.timing->compile_timeout_s);
    else
        self->device->watch(KS_BLAME_VARIANT_CHORE, self->device->chore_s);
    ks_bound_plan *before = self->loaded;
    self->loaded = t->bound;
    ks_kernel_facts facts;
    bool is_ready = before ? ks_bound_take_over(t->bound, before) : ks_bound_load(t->bound, &facts);
    if (!self->state.has_loaded && !before && ks_bound_is_loaded(t->bound)) {
        self->state.has_loaded = true;
        self->row->registers = facts.registers;
        self->row->static_shared_bytes = facts.static_shared_bytes;
        self->row->local_bytes = facts.local_bytes;
    }
    ks_buffer_cache_expose(self->cache);
    return is_ready && (!t->verifier || ks_verifier_poison(t->verifier));
}

/* The arrays of earlier trials may then make way. */
static trial *start_afresh(ks_subject *self, ks_variation variation)
{
    if (!unload(self))
        return NULL;
    ks_buffer_cache_begin_plan(self->cache);
    return vary(self, variation);
}

bool ks_subject_launch(ks_subject *self, double *time_ms)
{
    double occupancy = NAN;
    self->device->watch(KS_BLAME_VARIANT, self->ask->timing->timeout_s);
    bool ran = ks_bound_launch(self->now->bound, time_ms, &occupancy);
    self->row->occupancy = occupancy;
    return ran;
}

bool ks_subject_load(ks_subject *self)
{
    trial *t = start_afresh(self, (ks_variation){0});
    if (!t || !find_answers(self, t))
        return false;
    for (size_t i = 0; i < t->plan.buffer_count; i++)
        self->own_answers[i] = t->answers[i] ? t->answers[i]->answer : (ks_answer){0};
    return set_up(self, t);
}

bool ks_subject_save(ks_subject *self, ks_bytes prefix)
{
    self->device->watch(KS_BLAME_JOB, SAVE_TIMEOUT_S);
    self->state.is_jobs_fault = !ks_bound_save(self->now->bound, prefix);
    return !self->state.is_jobs_fault;
}

static bool judge(ks_subject *self, bool audit, ks_verdict *verdict)
{
    self->device->watch(KS_BLAME_VARIANT_CHORE, self->device->chore_s);
    return ks_verifier_judge(self->now->verifier, audit, verdict);
}

bool ks_subject_judge(ks_subject *self, bool audit)
{
    ks_verdict *verdict = &self->state.verdict;
    ks_row *row = self->row;
    if (!judge(self, audit, verdict))
        return false;
    bool is_varied = self->now->ask.is_varied;
    row->max_abs_error = fmax(row->max_abs_error, verdict->max_abs_error);
    row->relative_error = fmax(row->relative_error, verdict->relative_error);
    if (!is_varied) {
        row->reference_ms = verdict->reference_ms;
        row->coverage = verdict->coverage;
    }
    if (verdict->flaw)
        verdict->flaw = ks_arena_format(self->ask->arena, "%s%s",
                                        is_varied ? "on other random inputs: " : "", verdict->flaw);
    return !verdict->flaw;
}

static bool check_narrowly(ks_subject *self)
{
    double time_ms = 0;
    trial *t = start_afresh(self, NARROW);
    return t && find_answers(self, t) && set_up(self, t) && ks_subject_launch(self, &time_ms) &&
           ks_subject_judge(self, true);
}

bool ks_subject_begin_timing(ks_subject *self, double *time_ms)
{
    /* A host function's first call starts its libraries, so it says nothing of those to come. The
     * poison is renewed: a kernel that works only once must not be timed doing nothing. */
    if (!self->state.is_distrusted)
        return (!self->has_function || ks_subject_launch(self, time_ms)) &&
               ks_verifier_poison(self->now->verifier);
    bool is_costly =
        self->row->reference_ms > COSTLY_REFERENCE_MS ||
        self->state.array_bytes > ks_buffer_cache_room_bytes(self->cache) / (DRAWS + OTHER_SETS);
    self->draws = !self->state.has_new_inputs ? 1 : is_costly ? COSTLY_DRAWS : DRAWS;
    return !self->state.has_new_inputs || check_narrowly(self);
}

bool ks_subject_end_timing(ks_subject *self)
{
    return self->state.is_distrusted || ks_subject_judge(self, true);
}

static bool call_on_decoy(ks_subject *self)
{
    double time_ms = 0;
    trial *t = start_afresh(self, DECOY);
    self->left_in_load = self->draws;
    return t && set_up(self, t) && ks_subject_launch(self, &time_ms);
}

ks_bound_plan *ks_subject_ready(ks_subject *self)
{
    if (!self->state.is_distrusted)
        return self->now->bound;
    self->launches++;
    ks_variation next = {.draw = self->launches % self->draws, .place = self->launches % PLACES};
    trial *t = NULL;
    if (!self->has_function) {
        t = start_afresh(self, next);
    } else if (self->left_in_load > 0 || call_on_decoy(self)) {
        self->left_in_load--;
        if (!self->has_views) /* which hold on to their arrays for as long as it is loaded */
            ks_buffer_cache_begin_plan(self->cache);
        t = vary(self, next);
    }
    if (!t || !find_answers(self, t) || !set_up(self, t))
        return NULL;
    ks_bound_preload_inputs(t->bound, &t->arena);
    return t->bound;
}

bool ks_subject_review(ks_subject *self, bool was_timed)
{
    if (!self->state.is_distrusted)
        return true;
    bool is_late = false;
    if (!ks_subject_judge(self, true) ||
        (was_timed && self->has_function && self->device->backend->find_late_work &&
         !KS_DEVICE(self->device, find_late_work, &is_late)))
        return false;
    if (is_late)
        self->state.verdict.flaw = "the function gave the GPU more work after it had returned, "
                                   "outside its time; it must not leave a thread to do that";
    return !is_late;
}

static bool take_samples(void *subject, size_t count, double timeout_s, double *times_ms)
{
    ks_subject *self = subject;
    ks_bound_plan *bound = ks_subject_ready(self);
    if (bound)
        self->device->watch(KS_BLAME_VARIANT, timeout_s);
    return bound && ks_bound_sample(bound, count, times_ms) && ks_subject_review(self, true);
}

ks_sampled ks_subject_as_sampled(ks_subject *self)
{
    return (ks_sampled){take_samples, self, self->state.is_distrusted};
}

bool ks_subject_expect(ks_subject *self, ks_variation variation)
{
    trial *t = start_afresh(self, variation);
    return t && t->ask.is_varied && find_answers(self, t);
}

ks_block *const *ks_subject_answers(const ks_subject *self)
{
    return self->now->answers;
}

const ks_answer *ks_subject_own_answers(const ks_subject *self)
{
    return self->own_answers;
}

bool ks_subject_try(ks_subject *self, ks_verdict *verdict)
{
    double time_ms = 0;
    return set_up(self, self->now) && ks_subject_launch(self, &time_ms) &&
           judge(self, true, verdict);
}

bool ks_subject_has_same_answers(ks_subject *self, ks_variation variation, bool *has_same)
{
    *has_same = false;
    trial *own = start_afresh(self, (ks_variation){0});
    if (!own || !find_answers(self, own) || !bind(self, own))
        return false;
    trial *other = vary(self, variation);
    return !other->ask.is_varied ||
           (find_answers(self, other) &&
            ks_verifier_would_pass(own->verifier, other->answers, has_same));
}
