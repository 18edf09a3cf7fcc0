#include "runner/modules/processes.h"

#include "base/clock.h"
#include "process/fork_server.h"
#include "runner/request.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { SPARES = 2, MAX_DYING = 4 };
static const double OPEN_TIMEOUT_S = 120, SLACK_S = 60, LEAST_FOR_PROBLEM_S = 300;

struct ks_process {
    ks_child *child; /* NULL once it has ended */
    ks_timer wanted, timer;
    bool is_open;
    json_t *json;
    ks_buf printed;
};

struct ks_processes {
    ks_judging *judging;
    ks_buf checks;
    /* Making a context and ending one each take longer than judging a quick solution. */
    ks_process *spares[SPARES];
    ks_child *dying[MAX_DYING];
    size_t dying_count;
};

bool ks_judging_fail(ks_judging *judging, ks_status status, const char *reason)
{
    judging->trouble =
        (ks_trouble){KS_TROUBLE_MODULE, status, ks_arena_strdup(judging->arena, reason)};
    return false;
}

bool ks_judging_fail_device(ks_judging *judging)
{
    ks_judging_fail(judging, KS_STATUS_LAUNCH_ERROR, judging->device->err.message);
    judging->trouble.kind =
        judging->device->fault == KS_FAULT_MEMORY ? KS_TROUBLE_MEMORY : KS_TROUBLE_DEVICE;
    return false;
}

bool ks_judging_wait(ks_judging *judging, ks_address shared)
{
    uint8_t unused = 0;
    return KS_JUDGING_DEVICE(judging, download, &unused, shared, sizeof unused);
}

void ks_judging_unshare(ks_judging *judging, ks_address *shared)
{
    ks_open_device *device = judging->device;
    ks_error shown_by_next_call;
    if (*shared)
        device->backend->detach(device->handle, *shared, true, &shown_by_next_call);
    *shared = 0;
}

static bool blame_device(ks_judging *judging, const char *reason)
{
    ks_judging_fail(judging, KS_STATUS_RUNTIME_ERROR, reason);
    judging->trouble.kind = KS_TROUBLE_DEVICE;
    return false;
}

ks_processes *ks_processes_create(ks_judging *judging, ks_bytes checks)
{
    ks_processes *self = ks_alloc(1, sizeof *self);
    self->judging = judging;
    ks_buf_add(&self->checks, checks.data, checks.size);
    return self;
}

static void bury(ks_processes *self)
{
    while (self->dying_count > 0)
        ks_child_stop(self->dying[--self->dying_count], 0, NULL);
}

void ks_process_end(ks_processes *self, ks_process *process)
{
    if (!process)
        return;
    if (self->dying_count == MAX_DYING)
        bury(self);
    ks_child_kill(process->child);
    self->dying[self->dying_count++] = process->child;
    json_decref(process->json);
    ks_buf_free(&process->printed);
    free(process);
}

void ks_processes_destroy(ks_processes *self)
{
    for (size_t i = 0; i < SPARES; i++)
        ks_process_end(self, self->spares[i]);
    bury(self);
    ks_buf_free(&self->checks);
    free(self);
}

void ks_process_send(ks_process *process, ks_module_tag tag, ks_buf *members, const ks_bytes *parts,
                     size_t part_count)
{
    ks_buf body = {0};
    const char *text = ks_buf_text(members);
    char *json = ks_format("{%s}", text + (*text == ','));
    ks_put_bytes(&body, (ks_bytes){json, strlen(json)});
    for (size_t i = 0; i < part_count; i++)
        ks_put_bytes(&body, parts[i]);
    ks_child_send(process->child, tag, ks_buf_bytes(&body));
    free(json);
    ks_buf_free(&body);
    ks_buf_free(members);
}

void ks_emit_shared(ks_buf *members, const ks_shared_memory *memory)
{
    ks_buf hex = {0};
    for (size_t i = 0; i < sizeof *memory; i++)
        ks_buf_printf(&hex, "%02x", ((const uint8_t *)memory)[i]);
    ks_emit_text(members, "memory", hex.data);
    ks_buf_free(&hex);
}

bool ks_reply_flag(const ks_reply *reply, const char *key)
{
    return json_is_true(json_object_get(reply->json, key));
}

const char *ks_process_printed(ks_process *process, ks_arena *arena)
{
    if (process->child && process->printed.size == 0)
        ks_child_take_output(process->child, KS_MAX_PRINTED_BYTES, &process->printed);
    return ks_arena_strdup(arena, ks_buf_text(&process->printed));
}

static bool take_loss(ks_judging *judging, ks_process *process, const char *who, bool overran)
{
    ks_child_end end;
    ks_process_printed(process, judging->arena);
    ks_child_stop(process->child, overran ? 0 : 2, &end);
    process->child = NULL;
    if (overran)
        return ks_judging_fail(
            judging, KS_STATUS_TIMEOUT,
            ks_arena_format(judging->arena,
                            "%s did not finish in time (timing.timeout is %g s, and a first call "
                            "gets %d times that)",
                            who, judging->timing->timeout_s, KS_FIRST_CALL_PATIENCE));
    ks_judging_fail(judging, KS_STATUS_RUNTIME_ERROR,
                    ks_arena_format(judging->arena, "the process of %s %.*s", who,
                                    (int)strcspn(end.text, "\n"), end.text));
    judging->trouble.kind = end.signal == SIGKILL ? KS_TROUBLE_MEMORY : KS_TROUBLE_MODULE;
    return false;
}

static bool take_reply(ks_judging *judging, ks_process *process, ks_frame frame, ks_reply *reply)
{
    ks_reader in = ks_read(frame.body);
    ks_bytes json = ks_get_bytes(&in);
    ks_bytes text = ks_get_bytes(&in);
    json_decref(process->json);
    reply->json = process->json = json_loadb(json.data, json.size, 0, NULL);
    reply->text = text.size ? ks_arena_copy(judging->arena, text.data, text.size) : "";
    if (frame.tag == KS_MODULE_DONE)
        return true;
    bool lacks_memory = ks_reply_flag(reply, "lacks_memory");
    ks_judging_fail(judging,
                    lacks_memory                           ? KS_STATUS_LAUNCH_ERROR
                    : ks_reply_flag(reply, "in_compiling") ? KS_STATUS_COMPILE_ERROR
                    : ks_reply_flag(reply, "is_wrong")     ? KS_STATUS_WRONG_RESULT
                                                           : KS_STATUS_RUNTIME_ERROR,
                    reply->text);
    judging->trouble.kind = lacks_memory ? KS_TROUBLE_MEMORY : KS_TROUBLE_MODULE;
    return false;
}

static bool await_reply(ks_judging *judging, ks_process *process, const char *who, double timeout_s,
                        ks_reply *reply)
{
    double longest_s = timeout_s + judging->timing->compile_timeout_s;
    double end_s = ks_awake_s() + longest_s;
    double deadline_s = ks_awake_s() + timeout_s;
    *reply = (ks_reply){.text = "", .sighting.shapes = ""};
    judging->device->watch(KS_BLAME_JOB, longest_s + SLACK_S);
    for (;;) {
        ks_frame frame;
        double left_s = fmin(deadline_s, end_s) - ks_awake_s();
        ks_child_news news = ks_child_receive(process->child, fmin(left_s, 1), &frame);
        if (news == KS_CHILD_GONE || (news == KS_CHILD_QUIET && left_s <= 0) ||
            ks_awake_s() > end_s)
            return take_loss(judging, process, who, news != KS_CHILD_GONE);
        if (news == KS_CHILD_QUIET)
            continue;
        if (frame.tag == KS_MODULE_BUSY)
            deadline_s = frame.body.size ? end_s : ks_awake_s() + timeout_s;
        else if (frame.tag != KS_MODULE_SEEN)
            return take_reply(judging, process, frame, reply);
        else if (!ks_sighting_decode(frame.body, judging->arena, &reply->sighting))
            return ks_judging_fail(judging, KS_STATUS_RUNTIME_ERROR, "it overwrote the probe");
    }
}

bool ks_process_await(ks_processes *self, ks_process *process, const char *who, double timeout_s,
                      ks_reply *reply)
{
    const ks_open_device *device = self->judging->device;
    bool is_done = await_reply(self->judging, process, who, timeout_s, reply);
    device->watch(KS_BLAME_JOB_CHORE, device->chore_s);
    return is_done;
}

double ks_problem_timeout_s(const ks_judging *judging)
{
    return LEAST_FOR_PROBLEM_S + KS_REFERENCE_PATIENCE * judging->timing->timeout_s;
}

static ks_process *start(ks_processes *self, ks_timer wanted)
{
    const ks_judging *judging = self->judging;
    const ks_backend *backend = judging->device->backend;
    ks_error err;
    ks_child *child = ks_fork(&err);
    if (!child) {
        blame_device(self->judging, err.message);
        return NULL;
    }
    ks_process *process = ks_copy(&(ks_process){.child = child, .wanted = wanted}, sizeof *process);
    ks_buf members = {0};
    ks_buf setting = {0};
    if (backend->single_out)
        backend->single_out(judging->info, &setting);
    ks_emit_text(&members, "setting", ks_buf_text(&setting));
    ks_emit_text(&members, "uuid", judging->info->uuid);
    ks_emit_value(&members, "timer", ks_int(wanted));
    ks_module_emit_tools(&members,
                         ks_arena_format(judging->arena, "sm_%d", (int)judging->info->arch));
    ks_process_send(process, KS_MODULE_OPEN, &members, (ks_bytes[]){ks_buf_bytes(&self->checks)},
                    1);
    ks_buf_free(&setting);
    return process;
}

/* No module has run in it yet, so any failure is the machine's. */
static bool await_opening(ks_processes *self, ks_process *process)
{
    ks_judging *judging = self->judging;
    ks_reply reply;
    if (process->is_open)
        return true;
    if (!ks_process_await(self, process, "PyTorch", OPEN_TIMEOUT_S, &reply))
        return judging->trouble.kind == KS_TROUBLE_MEMORY
                   ? false
                   : blame_device(judging,
                                  ks_arena_format(judging->arena, "PyTorch cannot use it: %s",
                                                  judging->trouble.reason));
    process->timer = (ks_timer)json_integer_value(json_object_get(reply.json, "timer"));
    bool has_less = process->timer == KS_TIMER_EVENTS && process->wanted != KS_TIMER_EVENTS;
    if (has_less && process->wanted == KS_TIMER_CUPTI)
        return blame_device(
            judging,
            ks_arena_format(judging->arena, "this sweep is timed with CUPTI, but %s", reply.text));
    if (has_less)
        ks_buf_printf(judging->notes, KS_EVENTS_WARNING ": %s\n", reply.text);
    return process->is_open = true;
}

static ks_process *take_spare(ks_processes *self, ks_timer wanted)
{
    ks_process *process = self->spares[0] ? self->spares[0] : start(self, wanted);
    memmove(self->spares, self->spares + 1, (SPARES - 1) * sizeof *self->spares);
    self->spares[SPARES - 1] = NULL;
    for (size_t i = 0; process && i < SPARES; i++)
        self->spares[i] = self->spares[i] ? self->spares[i] : start(self, wanted);
    if (process && await_opening(self, process))
        return process;
    ks_process_end(self, process);
    return NULL;
}

ks_process *ks_process_take(ks_processes *self, ks_timer wanted)
{
    ks_process *process = NULL;
    while ((process = take_spare(self, wanted)) && process->wanted != wanted && wanted &&
           process->timer != wanted)
        ks_process_end(self, process);
    return process;
}

ks_timer ks_process_timer(const ks_process *process)
{
    return process->timer;
}

void ks_processes_settle(ks_processes *self)
{
    ks_trouble before = self->judging->trouble;
    bury(self);
    for (size_t i = 0; i < SPARES; i++) {
        if (self->spares[i] && !await_opening(self, self->spares[i])) {
            ks_process_end(self, self->spares[i]);
            self->spares[i] = NULL;
        }
    }
    self->judging->trouble = before;
}
