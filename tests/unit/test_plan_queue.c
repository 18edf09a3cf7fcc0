/* What reaches a runner's child, and who is blamed when it dies. */
#include "base/random.h"
#include "runner/plan_queue.h"
#include "unit.h"

#include <string.h>

static ks_keyed_bytes keyed(const char *text)
{
    return (ks_keyed_bytes){ks_key_of(text, strlen(text)), {text, strlen(text)}};
}

static bool holds(ks_bytes bytes, const char *text)
{
    return bytes.size == strlen(text) && (!bytes.size || memcmp(bytes.data, text, bytes.size) == 0);
}

static void add(ks_plan_queue *queue, uint64_t ticket, const char *plan)
{
    char reference[] = "reference"; /* gone on return, so the queue must copy it */
    ks_request request = {.plan = {plan, strlen(plan)}, .reference = keyed(reference)};
    ks_plan_queue_add(queue, ticket, &request, (ks_bytes){0});
}

/* Plays the child for the next request, which must be of this plan. */
static bool run(ks_plan_queue *queue, const char *plan, ks_outcome outcome, ks_status status)
{
    const ks_request *request = ks_plan_queue_unsent(queue);
    CU_ASSERT(request && holds(request->plan, plan) &&
              holds(request->reference.bytes, "reference"));
    ks_plan_queue_mark_sent(queue);
    ks_report report = ks_report_of(outcome, status, "");
    report.spoilt = status == KS_STATUS_RUNTIME_ERROR;
    return ks_plan_queue_take_report(queue, &report);
}

static bool delivers(ks_plan_queue *queue, uint64_t ticket, ks_status status)
{
    ks_runner_result result;
    return ks_plan_queue_deliver(queue, &result) && result.ticket == ticket &&
           result.report.row.status == status;
}

/* One plan has worked, and the next has cost the child its life. */
static ks_plan_queue *after_a_crash(void)
{
    ks_plan_queue *queue = ks_plan_queue_create();
    add(queue, 1, "good");
    add(queue, 2, "suspect");
    CU_ASSERT(run(queue, "good", KS_OUTCOME_ROW, KS_STATUS_OK) && delivers(queue, 1, KS_STATUS_OK));
    CU_ASSERT(!run(queue, "suspect", KS_OUTCOME_ROW, KS_STATUS_RUNTIME_ERROR));
    ks_plan_queue_take_readiness(queue);
    CU_ASSERT(!ks_plan_queue_deliver(queue, &(ks_runner_result){0}));
    return queue;
}

static void a_crash_counts_once_a_good_plan_has_run_again(void)
{
    ks_plan_queue *queue = after_a_crash();
    CU_ASSERT(run(queue, "good", KS_OUTCOME_ROW, KS_STATUS_OK));
    CU_ASSERT(delivers(queue, 2, KS_STATUS_RUNTIME_ERROR));
    CU_ASSERT(!ks_plan_queue_unsent(queue) && ks_plan_queue_faults(queue, NULL) == 0);
    ks_plan_queue_destroy(queue);
}

static void a_suspect_is_tried_again_when_the_good_plan_fails_too(void)
{
    ks_plan_queue *queue = after_a_crash();
    CU_ASSERT(!run(queue, "good", KS_OUTCOME_DEVICE_FAULT, KS_STATUS_RUNTIME_ERROR));
    CU_ASSERT_EQUAL(ks_plan_queue_faults(queue, NULL), 1);
    ks_plan_queue_take_readiness(queue);
    CU_ASSERT(run(queue, "good", KS_OUTCOME_ROW, KS_STATUS_OK));
    CU_ASSERT(run(queue, "suspect", KS_OUTCOME_ROW, KS_STATUS_OK));
    CU_ASSERT(delivers(queue, 2, KS_STATUS_OK));
    ks_plan_queue_destroy(queue);
}

static ks_plan_queue *after_a_wrong_answer(void)
{
    ks_plan_queue *queue = ks_plan_queue_create();
    add(queue, 1, "good");
    add(queue, 2, "suspect");
    CU_ASSERT(run(queue, "good", KS_OUTCOME_ROW, KS_STATUS_OK) && delivers(queue, 1, KS_STATUS_OK));
    CU_ASSERT(run(queue, "suspect", KS_OUTCOME_ROW, KS_STATUS_WRONG_RESULT));
    CU_ASSERT(!ks_plan_queue_deliver(queue, &(ks_runner_result){0}));
    return queue;
}

static void a_wrong_answer_counts_once_a_good_plan_has_run_again(void)
{
    ks_plan_queue *queue = after_a_wrong_answer();
    CU_ASSERT(run(queue, "good", KS_OUTCOME_ROW, KS_STATUS_OK));
    CU_ASSERT(delivers(queue, 2, KS_STATUS_WRONG_RESULT) && !ks_plan_queue_unsent(queue));
    ks_plan_queue_destroy(queue);
}

static void a_wrong_answer_is_measured_again_when_the_good_plan_was_wrong_too(void)
{
    ks_plan_queue *queue = after_a_wrong_answer();
    CU_ASSERT(run(queue, "good", KS_OUTCOME_ROW, KS_STATUS_WRONG_RESULT));
    CU_ASSERT(run(queue, "good", KS_OUTCOME_ROW, KS_STATUS_OK));
    CU_ASSERT(run(queue, "suspect", KS_OUTCOME_ROW, KS_STATUS_OK));
    CU_ASSERT(delivers(queue, 2, KS_STATUS_OK) && !ks_plan_queue_unsent(queue));
    ks_plan_queue_destroy(queue);
}

/* Passes a request through a channel, and says whether its reference had to go with it. */
static bool carries(const char *reference, ks_recurring *sent, ks_recurring *received)
{
    ks_buf message = {0};
    ks_request_encode(&message, sent, &(ks_request){.reference = keyed(reference)});
    ks_reader in = ks_read(ks_buf_bytes(&message));
    ks_request request = ks_request_decode(&in, received);
    CU_ASSERT(!in.failed && in.left == 0 && holds(request.reference.bytes, reference));
    bool carried = reference[0] && memmem(message.data, message.size, reference, strlen(reference));
    ks_buf_free(&message);
    return carried;
}

static void references_arrive_whole_and_are_not_sent_twice_running(void)
{
    ks_recurring sent = {0};
    ks_recurring received = {0};
    ks_rng rng = {11};
    ks_arena arena = {0};
    CU_ASSERT(carries("the first", &sent, &received));
    CU_ASSERT(!carries("", &sent, &received));
    CU_ASSERT(!carries("the first", &sent, &received));
    for (int i = 0; i < 2000; i++) {
        uint64_t which = ks_rng_below(&rng, 3 * KS_RECURRING_SLOTS);
        const char *reference = ks_arena_format(&arena, "reference %d.", (int)which);
        carries(reference, &sent, &received);
        CU_ASSERT(!carries(reference, &sent, &received));
    }
    ks_arena_free(&arena);
    ks_recurring_clear(&received);
}

static void a_reference_that_never_came_is_noticed(void)
{
    ks_recurring sent = {0};
    ks_recurring received = {0};
    carries("known", &sent, &received);
    ks_recurring_clear(&received);
    ks_buf message = {0};
    ks_request_encode(&message, &sent, &(ks_request){.reference = keyed("known")});
    ks_reader in = ks_read(ks_buf_bytes(&message));
    ks_request_decode(&in, &received);
    CU_ASSERT(in.failed);
    ks_buf_free(&message);
}

const ks_test ks_tests[] = {
    KS_TEST(a_crash_counts_once_a_good_plan_has_run_again),
    KS_TEST(a_suspect_is_tried_again_when_the_good_plan_fails_too),
    KS_TEST(a_wrong_answer_counts_once_a_good_plan_has_run_again),
    KS_TEST(a_wrong_answer_is_measured_again_when_the_good_plan_was_wrong_too),
    KS_TEST(references_arrive_whole_and_are_not_sent_twice_running),
    KS_TEST(a_reference_that_never_came_is_noticed),
    {0},
};
