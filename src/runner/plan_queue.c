#include "runner/plan_queue.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum {
    MAX_PLAN_FAULTS = 3,
    WRONG_CANARIES_A_FAULT = 6, /* in a row; a kernel with a race is right now and then */
};
static const double QUICK_PLAN_MS = 100;

typedef struct order {
    TAILQ_ENTRY(order) link;
    uint64_t ticket;
    ks_request request;
    ks_bytes note;
    ks_arena arena; /* holds those two */
    ks_buf report;
    int faults; /* of the device, under this plan or just after it */
    bool is_canary, has_gone_wrong;
} order;

typedef TAILQ_HEAD(order_list, order) order_list;

struct ks_plan_queue {
    order_list waiting; /* those that were sent come first */
    size_t sent;
    order_list held, settled; /* the first wait for a canary */
    bool is_doubted;          /* one has failed since they were measured */
    order *suspect, *delivered;
    /* The latest quick plan that worked, and the first. They take turns after a fault, so that one
     * kernel with a race cannot condemn a sound device. */
    order *canaries[2];
    int faults, wrong_canaries;
    bool has_news; /* of wrong canaries, for the user */
    ks_error last_fault;
    ks_arena arena;
};

ks_plan_queue *ks_plan_queue_create(void)
{
    ks_plan_queue *queue = ks_alloc(1, sizeof *queue);
    TAILQ_INIT(&queue->waiting);
    TAILQ_INIT(&queue->held);
    TAILQ_INIT(&queue->settled);
    return queue;
}

static void free_order(order *item)
{
    if (!item)
        return;
    ks_arena_free(&item->arena);
    ks_buf_free(&item->report);
    free(item);
}

void ks_plan_queue_destroy(ks_plan_queue *queue)
{
    TAILQ_CONCAT(&queue->waiting, &queue->held, link);
    TAILQ_CONCAT(&queue->waiting, &queue->settled, link);
    for (order *item = TAILQ_FIRST(&queue->waiting), *next; item; item = next) {
        next = TAILQ_NEXT(item, link);
        free_order(item);
    }
    free_order(queue->suspect);
    free_order(queue->delivered);
    for (size_t i = 0; i < KS_COUNT(queue->canaries); i++)
        free_order(queue->canaries[i]);
    ks_arena_free(&queue->arena);
    free(queue);
}

static ks_bytes kept_copy(order *item, ks_bytes bytes)
{
    return (ks_bytes){ks_arena_copy(&item->arena, bytes.data, bytes.size), bytes.size};
}

static order *new_order(const ks_request *request)
{
    order *item = ks_alloc(1, sizeof *item);
    item->request = *request;
    item->request.plan = kept_copy(item, request->plan);
    item->request.counters = kept_copy(item, request->counters);
    item->request.outputs = kept_copy(item, request->outputs);
    item->request.reference.bytes = kept_copy(item, request->reference.bytes);
    return item;
}

void ks_plan_queue_add(ks_plan_queue *queue, uint64_t ticket, const ks_request *request,
                       ks_bytes note)
{
    order *item = new_order(request);
    item->ticket = ticket;
    item->note = kept_copy(item, note);
    TAILQ_INSERT_TAIL(&queue->waiting, item, link);
}

static order *first_unsent(const ks_plan_queue *queue)
{
    order *item = TAILQ_FIRST(&queue->waiting);
    for (size_t i = 0; i < queue->sent; i++)
        item = TAILQ_NEXT(item, link);
    return item;
}

const ks_request *ks_plan_queue_unsent(const ks_plan_queue *queue)
{
    const order *item = first_unsent(queue);
    return item ? &item->request : NULL;
}

const ks_request *ks_plan_queue_first(const ks_plan_queue *queue)
{
    return &TAILQ_FIRST(&queue->waiting)->request;
}

void ks_plan_queue_mark_sent(ks_plan_queue *queue)
{
    queue->sent++;
}

size_t ks_plan_queue_sent(const ks_plan_queue *queue)
{
    return queue->sent;
}

static void convict(ks_plan_queue *queue)
{
    if (queue->suspect)
        TAILQ_INSERT_TAIL(&queue->settled, queue->suspect, link);
    queue->suspect = NULL;
}

static bool has_same_plan(const order *a, const order *b)
{
    return a && b && a->request.plan.size == b->request.plan.size &&
           memcmp(a->request.plan.data, b->request.plan.data, a->request.plan.size) == 0;
}

/* A plan is no witness against itself: a finalist that fails is a plan that worked before. */
static order *choose_canary(const ks_plan_queue *queue, const order *accused)
{
    for (int i = 0; i < 2; i++) {
        order *canary = queue->canaries[(queue->faults + queue->wrong_canaries + i) % 2];
        if (canary && !has_same_plan(canary, accused))
            return canary;
    }
    return NULL;
}

/* It goes to the child next, unless one is on its way. */
static void send_canary(ks_plan_queue *queue, const order *canary)
{
    order *next = first_unsent(queue);
    for (const order *item = TAILQ_FIRST(&queue->waiting); item; item = TAILQ_NEXT(item, link)) {
        if (item->is_canary)
            return;
        if (item == next)
            break;
    }
    order *item = new_order(&canary->request);
    item->is_canary = item->request.method.checks_only = true;
    item->request.method.sanitizes = false;
    item->request.outputs.size = 0;
    if (next)
        TAILQ_INSERT_BEFORE(next, item, link);
    else
        TAILQ_INSERT_TAIL(&queue->waiting, item, link);
}

/* A plan under which canaries keep failing keeps its result, or it would be tried for ever. */
static void release_held(ks_plan_queue *queue)
{
    for (order *item; (item = TAILQ_FIRST(&queue->held));) {
        TAILQ_REMOVE(&queue->held, item, link);
        if (queue->is_doubted && ++item->faults < MAX_PLAN_FAULTS)
            TAILQ_INSERT_TAIL(&queue->waiting, item, link);
        else
            TAILQ_INSERT_TAIL(&queue->settled, item, link);
    }
    queue->is_doubted = false;
}

static void ask_canary(ks_plan_queue *queue)
{
    const order *canary =
        choose_canary(queue, queue->suspect ? queue->suspect : TAILQ_FIRST(&queue->held));
    if (canary) {
        send_canary(queue, canary);
        return;
    }
    queue->wrong_canaries = 0;
    convict(queue);
    release_held(queue);
}

void ks_plan_queue_take_readiness(ks_plan_queue *queue)
{
    if (queue->suspect || queue->faults || !TAILQ_EMPTY(&queue->held))
        ask_canary(queue);
}

void ks_plan_queue_take_back(ks_plan_queue *queue)
{
    queue->sent = 0;
}

void ks_plan_queue_take_fault(ks_plan_queue *queue, const char *reason)
{
    queue->sent = 0;
    queue->faults++;
    queue->is_doubted = true;
    ks_error_set(&queue->last_fault, KS_FAILED, "%s", reason);
    /* A plan that upsets the device each time stays a suspect, or it would be tried for ever. */
    if (queue->suspect && ++queue->suspect->faults < MAX_PLAN_FAULTS) {
        TAILQ_INSERT_TAIL(&queue->waiting, queue->suspect, link);
        queue->suspect = NULL;
    }
}

static order *with_report(order *item, const ks_report *report)
{
    ks_buf_truncate(&item->report, 0);
    ks_report_encode(&item->report, report);
    return item;
}

static bool take_wrong_canary(ks_plan_queue *queue, const order *item, const ks_report *report)
{
    queue->is_doubted = true;
    for (size_t i = 0; i < KS_COUNT(queue->canaries); i++)
        if (has_same_plan(queue->canaries[i], item))
            queue->canaries[i]->has_gone_wrong = true;
    if (++queue->wrong_canaries % WRONG_CANARIES_A_FAULT != 0) {
        ask_canary(queue);
        return true;
    }
    ks_plan_queue_take_fault(queue, "variants that passed on it before now give wrong answers, "
                                    "unless they have a race (verify.sanitize looks for one)");
    ks_error_append(&queue->last_fault, ": %s", report->reason);
    return false;
}

/* After another has passed, they are the likelier ones to be at fault. */
static void dismiss_wrong_canaries(ks_plan_queue *queue)
{
    for (size_t i = 0; i < KS_COUNT(queue->canaries); i++) {
        if (queue->canaries[i] && queue->canaries[i]->has_gone_wrong) {
            free_order(queue->canaries[i]);
            queue->canaries[i] = NULL;
        }
    }
}

static bool judge_canary(ks_plan_queue *queue, const order *item, const ks_report *report)
{
    if (report->row.status == KS_STATUS_WRONG_RESULT && !report->spoilt)
        return take_wrong_canary(queue, item, report);
    if (report->row.status != KS_STATUS_OK) {
        ks_plan_queue_take_fault(queue, report->reason);
        return false;
    }
    queue->has_news |= queue->wrong_canaries > 0;
    queue->faults = queue->wrong_canaries = 0;
    for (size_t i = 0; i < KS_COUNT(queue->canaries); i++)
        if (has_same_plan(queue->canaries[i], item))
            queue->canaries[i]->has_gone_wrong = false;
    dismiss_wrong_canaries(queue);
    convict(queue);
    release_held(queue);
    queue->sent = report->spoilt ? 0 : queue->sent; /* it worked, but left litter */
    return !report->spoilt;
}

/* An earlier suspect may still be waiting, behind a canary that went wrong. */
static void accuse(ks_plan_queue *queue, order *item)
{
    if (queue->suspect)
        TAILQ_INSERT_TAIL(&queue->held, queue->suspect, link);
    queue->suspect = item;
}

static void take_fatal_report(ks_plan_queue *queue, order *item, const ks_report *report)
{
    queue->sent = 0;
    if (report->outcome != KS_OUTCOME_DEVICE_FAULT) {
        accuse(queue, with_report(item, report));
        return;
    }
    /* A plan under which a device keeps failing, having worked in between, is itself at fault. */
    item->faults += queue->faults == 0;
    ks_plan_queue_take_fault(queue, report->reason);
    if (item->faults >= MAX_PLAN_FAULTS) {
        ks_report own = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_RUNTIME_ERROR, report->reason);
        accuse(queue, with_report(item, &own));
    } else if (choose_canary(queue, item)) {
        TAILQ_INSERT_HEAD(&queue->waiting, item, link);
    } else { /* only another plan can show that the device works */
        TAILQ_INSERT_TAIL(&queue->waiting, item, link);
    }
}

static void offer_canary(ks_plan_queue *queue, const order *item, double run_ms)
{
    order **first = &queue->canaries[1];
    order **latest = &queue->canaries[0];
    if (!*first) {
        *first = new_order(&item->request);
    } else if (!has_same_plan(*first, item) && (!*latest || run_ms < QUICK_PLAN_MS)) {
        free_order(*latest);
        *latest = new_order(&item->request);
    }
}

bool ks_plan_queue_take_report(ks_plan_queue *queue, const ks_report *report)
{
    order *item = TAILQ_FIRST(&queue->waiting);
    TAILQ_REMOVE(&queue->waiting, item, link);
    queue->sent -= queue->sent > 0;
    if (item->is_canary) {
        bool goes_on = judge_canary(queue, item, report);
        free_order(item);
        return goes_on;
    }
    if (report->spoilt) {
        take_fatal_report(queue, item, report);
        return false;
    }
    bool is_wrong = report->row.status == KS_STATUS_WRONG_RESULT;
    if (report->row.status == KS_STATUS_OK)
        offer_canary(queue, item, report->row.run_ms);
    with_report(item, report);
    if (!TAILQ_EMPTY(&queue->held) || queue->wrong_canaries > 0 || is_wrong) {
        queue->is_doubted &= !TAILQ_EMPTY(&queue->held) || queue->wrong_canaries > 0;
        TAILQ_INSERT_TAIL(&queue->held, item, link);
        ask_canary(queue);
    } else {
        TAILQ_INSERT_TAIL(&queue->settled, item, link);
    }
    if (TAILQ_EMPTY(&queue->held))
        queue->faults = 0;
    return true;
}

int ks_plan_queue_faults(const ks_plan_queue *queue, const char **last)
{
    if (last)
        *last = queue->last_fault.message;
    return queue->faults;
}

bool ks_plan_queue_deliver(ks_plan_queue *queue, ks_runner_result *result)
{
    free_order(queue->delivered);
    order *item = queue->delivered = TAILQ_FIRST(&queue->settled);
    if (!item)
        return false;
    TAILQ_REMOVE(&queue->settled, item, link);
    result->ticket = item->ticket;
    result->note = item->note;
    ks_reader in = ks_read(ks_buf_bytes(&item->report));
    ks_arena_reset(&queue->arena);
    ks_report_decode(&in, &queue->arena, &result->report);
    if (queue->has_news)
        result->report.notes =
            ks_arena_format(&queue->arena,
                            "%sa variant that had passed gave a wrong answer when it was run "
                            "again, so the variants "
                            "since were measured again; its GPU may be failing, or it has a race\n",
                            result->report.notes);
    queue->has_news = false;
    return true;
}
