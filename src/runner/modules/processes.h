/* The Python processes of problems and solutions, seen from the runner. Each is forked from the
 * rank's server, serves one module, and is then killed. */
#ifndef KS_RUNNER_MODULES_PROCESSES_H
#define KS_RUNNER_MODULES_PROCESSES_H

#include "base/json_writer.h"
#include "language/torch.h"
#include "probe/sighting.h"
#include "runner/open_device.h"
#include "variant/row.h"

#include <jansson.h>

typedef struct ks_processes ks_processes;
typedef struct ks_process ks_process;

/* Why a request came to nothing. After any, the process is of no more use. */
typedef struct {
    enum {
        KS_TROUBLE_NONE,
        KS_TROUBLE_MODULE, /* the module's own doing, as `status` says */
        KS_TROUBLE_MEMORY, /* the device's ran out, or the process was killed from outside */
        KS_TROUBLE_DEVICE, /* which has the fault */
    } kind;
    ks_status status;
    const char *reason;
} ks_trouble;

/* What all the parts of the judge work with. */
typedef struct {
    ks_open_device *device;
    const ks_device_info *info;
    const ks_timing *timing;
    ks_processes *processes;
    bool is_frugal; /* memory has run out on the problem at hand, so none is kept to spare */
    /* These last for one measurement. */
    ks_arena *arena;
    ks_buf *notes;
    ks_trouble trouble;
} ks_judging;

/* Both set the trouble, and are false. The second takes the device's last fault. */
bool ks_judging_fail(ks_judging *judging, ks_status status, const char *reason);
bool ks_judging_fail_device(ks_judging *judging);
#define KS_JUDGING_DEVICE(judging, ...)                                                            \
    (KS_DEVICE((judging)->device, __VA_ARGS__) || ks_judging_fail_device(judging))

/* Waits for the work on shared memory, as must be before another process is told to use it. */
bool ks_judging_wait(ks_judging *judging, ks_address shared);
void ks_judging_unshare(ks_judging *judging, ks_address *shared); /* makes it 0, and accepts that */

/* Borrows judging, and copies the binary of the back end's checks. */
ks_processes *ks_processes_create(ks_judging *judging, ks_bytes checks);
void ks_processes_destroy(ks_processes *processes);

/* Gives a process that has opened the device, or NULL. The next ones open theirs meanwhile. */
ks_process *ks_process_take(ks_processes *processes, ks_timer wanted);
ks_timer ks_process_timer(const ks_process *process);
void ks_process_end(ks_processes *processes, ks_process *process); /* accepts NULL */

/* Waits until no other process is starting or ending, as must be before anything is timed. */
void ks_processes_settle(ks_processes *processes);

/* `members` holds those of the request's JSON object, and is freed. */
void ks_process_send(ks_process *process, ks_module_tag tag, ks_buf *members, const ks_bytes *parts,
                     size_t part_count);

/* It lives in the judging's arena, but for `json`, which is good until the process's next. */
typedef struct {
    const json_t *json;
    const char *text; /* the part after that */
    ks_sighting sighting;
} ks_reply;

/* `who` is "the solution" or "the problem", for messages. Time spent compiling is not counted. */
bool ks_process_await(ks_processes *processes, ks_process *process, const char *who,
                      double timeout_s, ks_reply *reply);

const char *ks_process_printed(ks_process *process, ks_arena *arena);

/* The JSON that a reply or a request gives. */
bool ks_reply_flag(const ks_reply *reply, const char *key);
void ks_emit_shared(ks_buf *members, const ks_shared_memory *memory);

/* A first call loads libraries and tunes, so it may take this many times timing.timeout. */
enum { KS_FIRST_CALL_PATIENCE = 6 };

/* For a problem to make its model, or its inputs and their answers. */
double ks_problem_timeout_s(const ks_judging *judging);

#endif
