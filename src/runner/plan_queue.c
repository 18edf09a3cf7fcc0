#include "runner/plan_queue.h"

#include <stdlib.h>
#include <sys/queue.h>

enum { MAX_PLAN_FAULTS = 3 };
static const double QUICK_PLAN_MS = 100;

typedef struct order {
    TAILQ_ENTRY(order) link;
    uint64_t ticket;
    ks_request request;
    ks_bytes note;
    ks_arena arena; /* holds those two */
    ks_buf report;
    int faults; /* of the device, under this plan or just after it */
    bool is_canary;
} order;

typedef TAILQ_HEAD(order_list, order) order_list;

struct ks_plan_queue {
    order_list waiting; /* those that were sent come first */
    size_t sent;
    order_list settled;
    order *suspect, *delivered;
    /* The latest quick plan that worked, and the first. They take turns after a fault, so that one
     * kernel with a race cannot condemn a sound device. */
    order *canaries[2];
    int faults;
    ks_error last_fault;
    ks_arena arena;
};

ks_plan_queue *ks_plan_queue_create(void)
{
    ks_plan_queue *queue = ks_alloc(1, sizeof *queue);
    TAILQ_INIT(&queue->waiting);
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

const ks_request *ks_plan_queue_unsent(const ks_plan_queue *queue)
{
    const order *item = TAILQ_FIRST(&queue->waiting);
    for (size_t i = 0; i < queue->sent; i++)
        item = TAILQ_NEXT(item, link);
    return item ? &item->request : NULL;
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

void ks_plan_queue_take_readiness(ks_plan_queue *queue)
{
    const order *first = TAILQ_FIRST(&queue->waiting);
    const order *canary = queue->canaries[queue->faults % 2];
    if (!canary) {
        convict(queue);
    } else if ((queue->suspect || queue->faults) && !(first && first->is_canary)) {
        order *item = new_order(&canary->request);
        item->is_canary = true;
        TAILQ_INSERT_HEAD(&queue->waiting, item, link);
    }
}

void ks_plan_queue_take_fault(ks_plan_queue *queue, const char *reason)
{
    queue->sent = 0;
    queue->faults++;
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

static bool judge_canary(ks_plan_queue *queue, const ks_report *report)
{
    /* A wrong answer is far more likely a race in the kernel than a fault of the device. */
    ks_status status = report->row.status;
    if (status != KS_STATUS_OK && (report->spoilt || status != KS_STATUS_WRONG_RESULT)) {
        ks_plan_queue_take_fault(queue, report->reason);
        return false;
    }
    queue->faults = 0;
    convict(queue);
    queue->sent = report->spoilt ? 0 : queue->sent; /* it worked, but left litter */
    return !report->spoilt;
}

static void take_fatal_report(ks_plan_queue *queue, order *item, const ks_report *report)
{
    queue->sent = 0;
    if (report->outcome != KS_OUTCOME_DEVICE_FAULT) {
        queue->suspect = with_report(item, report);
        return;
    }
    /* A plan under which a device keeps failing, having worked in between, is itself at fault. */
    item->faults += queue->faults == 0;
    ks_plan_queue_take_fault(queue, report->reason);
    if (item->faults >= MAX_PLAN_FAULTS) {
        ks_report own = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_RUNTIME_ERROR, report->reason);
        queue->suspect = with_report(item, &own);
    } else if (queue->canaries[0]) {
        TAILQ_INSERT_HEAD(&queue->waiting, item, link);
    } else { /* only another plan can show that the device works */
        TAILQ_INSERT_TAIL(&queue->waiting, item, link);
    }
}

static void offer_canary(ks_plan_queue *queue, const order *item, double run_ms)
{
    bool is_first = !queue->canaries[1];
    if (is_first)
        queue->canaries[1] = new_order(&item->request);
    if (is_first || run_ms < QUICK_PLAN_MS) {
        free_order(queue->canaries[0]);
        queue->canaries[0] = new_order(&item->request);
    }
}

bool ks_plan_queue_take_report(ks_plan_queue *queue, const ks_report *report)
{
    order *item = TAILQ_FIRST(&queue->waiting);
    TAILQ_REMOVE(&queue->waiting, item, link);
    queue->sent -= queue->sent > 0;
    if (item->is_canary) {
        free_order(item);
        return judge_canary(queue, report);
    }
    if (report->spoilt) {
        take_fatal_report(queue, item, report);
        return false;
    }
    queue->faults = 0;
    if (report->row.status == KS_STATUS_OK)
        offer_canary(queue, item, report->row.run_ms);
    with_report(item, report);
    TAILQ_INSERT_TAIL(&queue->settled, item, link);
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
    return true;
}
