#include "backend/cuda/trace.h"

#include "backend/cuda/cupti.h"
#include "config.h"

#if KS_HAVE_CUPTI

#include <cupti_activity.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#define TRACE_FUNCTIONS(X)                                                                         \
    X(cuptiActivityRegisterCallbacks) X(cuptiActivityEnable) X(cuptiActivityDisable)               \
    X(cuptiActivityFlushAll) X(cuptiActivityGetNextRecord) X(cuptiGetStreamIdEx)
// clang-format on

#define CUPTI(err, name, ...) ks_cupti_check(trace.name(__VA_ARGS__), #name, err)

enum { BUFFER_BYTES = 1 << 16 };

/* The plain kind of kernel record would make kernels take turns, and reads 2 us too long. */
static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET};

typedef struct {
    uint64_t start_ns, end_ns;
    uint32_t call; /* grows with each call of the driver, and wraps round */
    bool is_hold, is_sweep;
    ks_seen_kernel kernel; /* a copy or a fill has no name */
} record;

typedef struct {
    record *items;
    size_t count, capacity;
} record_list;

typedef struct {
    size_t kernels;
    double *time_ms;
} expectation;

static struct {
    TRACE_FUNCTIONS(KS_FUNCTION_MEMBER)
    uint32_t own_stream;
    pthread_mutex_t
        lock; /* of the two lists: CUPTI hands over full buffers on a thread of its own */
    record_list own_kernels, others;
    ks_seen_kernel *seen; /* among the others that were last taken */
    size_t seen_count, seen_capacity;
    double seen_copies_ms;
    expectation *expected;
    size_t expected_count, expected_capacity;
} trace = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records)
{
    *buffer = ks_realloc(NULL, BUFFER_BYTES, 1);
    *bytes = BUFFER_BYTES;
    *most_records = 0;
}

static void add(record_list *list, record item)
{
    list->items = ks_grow(list->items, &list->capacity, list->count + 1, sizeof item);
    list->items[list->count++] = item;
}

/* CUPTI keeps a name for as long as the kernel's module is loaded. */
static ks_seen_kernel describe(const CUpti_ActivityKernel9 *k, const char *name)
{
    return (ks_seen_kernel){name,
                            {k->gridX, k->gridY, k->gridZ},
                            {k->blockX, k->blockY, k->blockZ},
                            {k->clusterX, k->clusterY, k->clusterZ},
                            k->dynamicSharedMemory,
                            {k->registersPerThread, k->staticSharedMemory, k->localMemoryPerThread},
                            (double)(k->end - k->start) / 1e6};
}

/* Later versions of these structs only add to their ends. */
static void take_record(const CUpti_Activity *activity)
{
    const CUpti_ActivityKernel9 *kernel = (const void *)activity;
    const CUpti_ActivityMemcpy5 *copy = (const void *)activity;
    const CUpti_ActivityMemset4 *fill = (const void *)activity;
    if (activity->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        const char *name = kernel->name ? kernel->name : "";
        add(kernel->streamId == trace.own_stream ? &trace.own_kernels : &trace.others,
            (record){kernel->start, kernel->end, kernel->correlationId,
                     strcmp(name, "ks_hold") == 0, strcmp(name, "ks_sweep") == 0,
                     describe(kernel, name)});
    } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY && copy->streamId != trace.own_stream) {
        add(&trace.others, (record){copy->start, copy->end, .call = copy->correlationId});
    } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMSET && fill->streamId != trace.own_stream) {
        add(&trace.others, (record){fill->start, fill->end, .call = fill->correlationId});
    }
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                                 size_t used_bytes)
{
    (void)context, (void)stream, (void)bytes;
    pthread_mutex_lock(&trace.lock);
    for (CUpti_Activity *activity = NULL;
         trace.cuptiActivityGetNextRecord(buffer, used_bytes, &activity) == CUPTI_SUCCESS;)
        take_record(activity);
    pthread_mutex_unlock(&trace.lock);
    free(buffer);
}

bool ks_trace_start(CUstream own, ks_error *err)
{
    void *library = ks_cupti_library(err);
    if (!library)
        return false;
    const char *missing = NULL;
#define BIND(name) ks_library_bind(library, #name, &trace.name, &missing);
    TRACE_FUNCTIONS(BIND)
#undef BIND
    CUcontext context = NULL;
    if (missing)
        return ks_fail(err, KS_FAILED, "CUPTI has no %s", missing);
    bool ok = KS_CU(&(ks_chain){.err = err}, cuCtxGetCurrent, &context) &&
              CUPTI(err, cuptiActivityRegisterCallbacks, lend_buffer, take_buffer);
    for (size_t i = 0; ok && i < KS_COUNT(kinds); i++)
        ok = CUPTI(err, cuptiActivityEnable, kinds[i]);
    ok = ok && CUPTI(err, cuptiGetStreamIdEx, context, own, 0, &trace.own_stream);
    if (!ok)
        ks_trace_pause(true);
    return ok;
}

/* A failure to go on shows in the records that are missing. */
void ks_trace_pause(bool paused)
{
    for (size_t i = 0; i < KS_COUNT(kinds); i++)
        (paused ? trace.cuptiActivityDisable : trace.cuptiActivityEnable)(kinds[i]);
}

void ks_trace_expect(size_t kernels, double *time_ms)
{
    trace.expected = ks_grow(trace.expected, &trace.expected_capacity, trace.expected_count + 1,
                             sizeof *trace.expected);
    trace.expected[trace.expected_count++] = (expectation){kernels, time_ms};
}

static int compare_calls(const void *a, const void *b)
{
    return (int32_t)(((const record *)a)->call - ((const record *)b)->call);
}

static void sort(record_list *list)
{
    if (list->count > 0)
        qsort(list->items, list->count, sizeof *list->items, compare_calls);
}

/* False if a record has no times, as when CUPTI lacked the memory for them. */
static bool add_span(const record *records, size_t count, double *time_ms)
{
    uint64_t start_ns = UINT64_MAX;
    uint64_t end_ns = 0;
    for (size_t i = 0; i < count; i++) {
        if (records[i].start_ns == 0 || records[i].end_ns < records[i].start_ns)
            return false;
        start_ns = KS_MIN(start_ns, records[i].start_ns);
        end_ns = KS_MAX(end_ns, records[i].end_ns);
    }
    *time_ms += count ? (double)(end_ns - start_ns) / 1e6 : 0;
    return true;
}

/* The announced kernels are the last on the stream. Any before them are checks and the like. */
static bool match_expected(void)
{
    size_t left = trace.own_kernels.count;
    sort(&trace.own_kernels);
    for (size_t i = trace.expected_count; i-- > 0;) {
        expectation wanted = trace.expected[i];
        if (wanted.kernels > left)
            return false;
        left -= wanted.kernels;
        const record *first = &trace.own_kernels.items[left];
        if (wanted.time_ms ? !add_span(first, wanted.kernels, wanted.time_ms)
                           : !first->is_hold && !first->is_sweep)
            return false;
    }
    return true;
}

static bool add_others(double *time_ms)
{
    record_list *list = &trace.others;
    sort(list);
    size_t hold = 0;
    while (hold < list->count && !list->items[hold].is_hold)
        hold++;
    if (hold < list->count)
        memmove(&list->items[hold], &list->items[hold + 1],
                (--list->count - hold) * sizeof *list->items);
    trace.seen = ks_grow(trace.seen, &trace.seen_capacity, list->count + 1, sizeof *trace.seen);
    trace.seen_count = 0;
    trace.seen_copies_ms = 0;
    for (size_t i = 0; i < list->count; i++) {
        const record *item = &list->items[i];
        if (item->kernel.name)
            trace.seen[trace.seen_count++] = item->kernel;
        else
            trace.seen_copies_ms += (double)(item->end_ns - item->start_ns) / 1e6;
    }
    return add_span(list->items, list->count, time_ms);
}

const ks_seen_kernel *ks_trace_last_others(size_t *count, double *copies_ms)
{
    *count = trace.seen_count;
    *copies_ms = trace.seen_copies_ms;
    return trace.seen;
}

/* Reads the expected kernels, or with others_ms the other work, and forgets all records. */
static bool read_records(ks_chain *chain, double *others_ms)
{
    if (!chain->fault && !CUPTI(chain->err, cuptiActivityFlushAll, 0))
        chain->fault = KS_FAULT_DEVICE;
    pthread_mutex_lock(&trace.lock);
    if (!chain->fault && !(others_ms ? add_others(others_ms) : match_expected()))
        (void)ks_chain_fail(chain, KS_FAULT_DEVICE, "CUPTI gave no times for kernels that ran");
    trace.own_kernels.count = trace.others.count = trace.expected_count = 0;
    pthread_mutex_unlock(&trace.lock);
    return !chain->fault;
}

bool ks_trace_settle(ks_chain *chain)
{
    return trace.expected_count == 0 ? !chain->fault : read_records(chain, NULL);
}

bool ks_trace_take_others(ks_chain *chain, double *time_ms)
{
    *time_ms = 0;
    return read_records(chain, time_ms);
}

#else

/* Nothing else is called, since this fails. */
bool ks_trace_start(CUstream own, ks_error *err)
{
    (void)own;
    return ks_cupti_library(err) != NULL;
}

void ks_trace_pause(bool paused)
{
    (void)paused;
}

const ks_seen_kernel *ks_trace_last_others(size_t *count, double *copies_ms)
{
    *count = 0;
    *copies_ms = 0;
    return NULL;
}

void ks_trace_expect(size_t kernels, double *time_ms)
{
    (void)kernels, (void)time_ms;
}

bool ks_trace_settle(ks_chain *chain)
{
    return !chain->fault;
}

bool ks_trace_take_others(ks_chain *chain, double *time_ms)
{
    *time_ms = 0;
    return !chain->fault;
}

#endif
