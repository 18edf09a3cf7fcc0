#include "runner/docket.h"

#include <stdlib.h>
#include <sys/queue.h>

enum { MAX_PLAN_FAULTS = 3 };
static const double QUICK_PLAN_MS = 100;

typedef struct order {
    TAILQ_ENTRY(order) link;
    uint64_t ticket;
    ks_buf plan, note, report;
    int faults; /* of the device, under this plan or just after it */
    bool is_canary;
} order;

typedef TAILQ_HEAD(order_list, order) order_list;

struct ks_docket {
    order_list waiting; /* those that were sent come first */
    size_t sent;
    order_list settled;
    order *suspect, *delivered;
    /* The latest quick plan that worked, and the first. They take turns after a fault, so that one
     * kernel with a race cannot condemn a sound device. */
    ks_buf canaries[2];
    int faults;
    ks_error last_fault;
    ks_arena arena;
};

ks_docket *ks_docket_create(void)
{
    ks_docket *docket = ks_alloc(1, sizeof *docket);
    TAILQ_INIT(&docket->waiting);
    TAILQ_INIT(&docket->settled);
    return docket;
}

static void free_order(order *item)
{
    if (!item)
        return;
    ks_buf_free(&item->plan);
    ks_buf_free(&item->note);
    ks_buf_free(&item->report);
    free(item);
}

void ks_docket_destroy(ks_docket *docket)
{
    TAILQ_CONCAT(&docket->waiting, &docket->settled, link);
    for (order *item = TAILQ_FIRST(&docket->waiting), *next; item; item = next) {
        next = TAILQ_NEXT(item, link);
        free_order(item);
    }
    free_order(docket->suspect);
    free_order(docket->delivered);
    for (size_t i = 0; i < KS_COUNT(docket->canaries); i++)
        ks_buf_free(&docket->canaries[i]);
    ks_arena_free(&docket->arena);
    free(docket);
}

static void replace(ks_buf *buf, ks_bytes bytes)
{
    ks_buf_truncate(buf, 0);
    ks_buf_add(buf, bytes.data, bytes.size);
}

void ks_docket_add(ks_docket *docket, uint64_t ticket, ks_bytes plan, ks_bytes note)
{
    order *item = ks_alloc(1, sizeof *item);
    item->ticket = ticket;
    replace(&item->plan, plan);
    replace(&item->note, note);
    TAILQ_INSERT_TAIL(&docket->waiting, item, link);
}

ks_bytes ks_docket_unsent(const ks_docket *docket)
{
    const order *item = TAILQ_FIRST(&docket->waiting);
    for (size_t i = 0; i < docket->sent; i++)
        item = TAILQ_NEXT(item, link);
    return item ? ks_buf_bytes(&item->plan) : (ks_bytes){0};
}

void ks_docket_mark_sent(ks_docket *docket)
{
    docket->sent++;
}

size_t ks_docket_sent(const ks_docket *docket)
{
    return docket->sent;
}

static void convict(ks_docket *docket)
{
    if (docket->suspect)
        TAILQ_INSERT_TAIL(&docket->settled, docket->suspect, link);
    docket->suspect = NULL;
}

void ks_docket_take_readiness(ks_docket *docket)
{
    const order *first = TAILQ_FIRST(&docket->waiting);
    const ks_buf *canary = &docket->canaries[docket->faults % 2];
    if (!canary->size) {
        convict(docket);
    } else if ((docket->suspect || docket->faults) && !(first && first->is_canary)) {
        order *item = ks_alloc(1, sizeof *item);
        item->is_canary = true;
        replace(&item->plan, ks_buf_bytes(canary));
        TAILQ_INSERT_HEAD(&docket->waiting, item, link);
    }
}

void ks_docket_take_fault(ks_docket *docket, const char *reason)
{
    docket->sent = 0;
    docket->faults++;
    ks_error_set(&docket->last_fault, KS_FAILED, "%s", reason);
    /* A plan that upsets the device each time stays a suspect, or it would be tried for ever. */
    if (docket->suspect && ++docket->suspect->faults < MAX_PLAN_FAULTS) {
        TAILQ_INSERT_TAIL(&docket->waiting, docket->suspect, link);
        docket->suspect = NULL;
    }
}

static order *with_report(order *item, const ks_report *report)
{
    ks_buf_truncate(&item->report, 0);
    ks_report_encode(&item->report, report);
    return item;
}

static bool judge_canary(ks_docket *docket, const ks_report *report)
{
    /* A wrong answer is far more likely a race in the kernel than a fault of the device. */
    ks_status status = report->row.status;
    if (report->spoilt || (status != KS_STATUS_OK && status != KS_STATUS_WRONG_RESULT)) {
        ks_docket_take_fault(docket, report->reason);
        return false;
    }
    docket->faults = 0;
    convict(docket);
    return true;
}

static void take_fatal_report(ks_docket *docket, order *item, const ks_report *report)
{
    docket->sent = 0;
    if (report->outcome != KS_OUTCOME_DEVICE_FAULT) {
        docket->suspect = with_report(item, report);
        return;
    }
    /* A plan under which a device keeps failing, having worked in between, is itself at fault. */
    item->faults += docket->faults == 0;
    ks_docket_take_fault(docket, report->reason);
    if (item->faults >= MAX_PLAN_FAULTS) {
        ks_report own = ks_report_of(KS_OUTCOME_ROW, KS_STATUS_RUNTIME_ERROR, report->reason);
        docket->suspect = with_report(item, &own);
    } else if (docket->canaries[0].size) {
        TAILQ_INSERT_HEAD(&docket->waiting, item, link);
    } else { /* only another plan can show that the device works */
        TAILQ_INSERT_TAIL(&docket->waiting, item, link);
    }
}

static void offer_canary(ks_docket *docket, const order *item, double run_ms)
{
    bool is_first = !docket->canaries[1].size;
    if (is_first)
        replace(&docket->canaries[1], ks_buf_bytes(&item->plan));
    if (is_first || run_ms < QUICK_PLAN_MS)
        replace(&docket->canaries[0], ks_buf_bytes(&item->plan));
}

bool ks_docket_take_report(ks_docket *docket, const ks_report *report)
{
    order *item = TAILQ_FIRST(&docket->waiting);
    TAILQ_REMOVE(&docket->waiting, item, link);
    docket->sent -= docket->sent > 0;
    if (item->is_canary) {
        free_order(item);
        return judge_canary(docket, report);
    }
    if (report->spoilt) {
        take_fatal_report(docket, item, report);
        return false;
    }
    docket->faults = 0;
    if (report->row.status == KS_STATUS_OK)
        offer_canary(docket, item, report->row.run_ms);
    with_report(item, report);
    TAILQ_INSERT_TAIL(&docket->settled, item, link);
    return true;
}

int ks_docket_faults(const ks_docket *docket, const char **last)
{
    if (last)
        *last = docket->last_fault.message;
    return docket->faults;
}

bool ks_docket_deliver(ks_docket *docket, ks_runner_result *result)
{
    free_order(docket->delivered);
    order *item = docket->delivered = TAILQ_FIRST(&docket->settled);
    if (!item)
        return false;
    TAILQ_REMOVE(&docket->settled, item, link);
    result->ticket = item->ticket;
    result->note = ks_buf_bytes(&item->note);
    ks_reader in = ks_read(ks_buf_bytes(&item->report));
    ks_arena_reset(&docket->arena);
    ks_report_decode(&in, &docket->arena, &result->report);
    return true;
}
