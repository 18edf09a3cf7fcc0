#include "runner/sanitizer.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/library.h"
#include "job_file/words.h"
#include "language/cuda/nvcc.h"
#include "process/child.h"
#include "runner/sanitized_child.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FOUND_FAULTS 86
#define TOOL_MARK "========= "

static const char *const tools[] = {KS_SANITIZER_TOOLS};
static const double LEAST_TIMEOUT_S = 60, TIMEOUTS = 30, EXIT_WAIT_S = 2;

struct ks_sanitizer {
    const ks_backend *backend;
    ks_device_info device;
    ks_timing timing;
    char *program;
    /* Of the plan at hand. */
    bool is_busy;
    int file; /* holds the device and the plan */
    size_t tool;
    ks_child *child;
    double start_s, deadline_s;
    ks_report report;
    ks_arena arena;
};

ks_sanitizer *ks_sanitizer_create(const ks_backend *backend, const ks_device_info *device,
                                  const ks_timing *timing, ks_error *err)
{
    ks_arena arena = {0};
    const char *found = ks_toolkit_program("compute-sanitizer", &arena);
    ks_sanitizer self = {backend, *device, *timing, found ? ks_strdup(found) : NULL, .file = -1};
    ks_arena_free(&arena);
    if (self.program)
        return ks_copy(&self, sizeof self);
    ks_error_set(err, KS_BAD_INPUT,
                 "verify.sanitize needs compute-sanitizer: load your CUDA module, or set CUDA_HOME "
                 "to the toolkit");
    return NULL;
}

static void end_plan(ks_sanitizer *self)
{
    if (self->file >= 0)
        close(self->file);
    self->file = -1;
    self->is_busy = false;
}

void ks_sanitizer_destroy(ks_sanitizer *self)
{
    if (!self)
        return;
    ks_child_stop(self->child, 0, NULL);
    end_plan(self);
    ks_arena_free(&self->arena);
    free(self->program);
    free(self);
}

static void note_doubt(ks_sanitizer *self, const char *why)
{
    self->report.notes =
        ks_arena_format(&self->arena, "%sa variant was not checked by %s, which %.*s\n",
                        self->report.notes, tools[self->tool], (int)strcspn(why, "\n"), why);
}

/* A PyTorch solution does not answer for the kernels of the libraries that it calls. */
static void add_own_kernels(const ks_row *row, ks_arena *arena, ks_texts *argv)
{
    for (size_t i = 0; i < row->launch_count; i++) {
        if (row->launches[i].own != 1)
            continue;
        ks_texts_add(arena, argv, "--kernel-name");
        ks_texts_add(arena, argv, ks_arena_format(arena, "kne=%s", row->launches[i].kernel));
    }
}

static void start_tool(ks_sanitizer *self)
{
    ks_arena *arena = &self->arena;
    char own_path[PATH_MAX];
    // clang-format off
    const char *const options[] = {
        self->program, "--tool", tools[self->tool], "--error-exitcode", KS_QUOTE(FOUND_FAULTS),
        "--print-limit", "3", "--show-backtrace", "device", "--report-api-errors", "no",
        "--padding", "4096", /* or a read past one array may land in the next */
    };
    // clang-format on
    ks_texts argv = {0};
    for (size_t i = 0; i < KS_COUNT(options); i++)
        ks_texts_add(arena, &argv, options[i]);
    add_own_kernels(&self->report.row, arena, &argv);
    const char *const command[] = {
        realpath("/proc/self/exe", own_path) ? own_path : "ksweep",
        KS_SANITIZED_ROLE,
        self->backend->name,
        ks_arena_format(arena, "/proc/%d/fd/%d", (int)getpid(), self->file),
        self->timing.modules.is_on ? "module" : NULL,
        NULL};
    for (size_t i = 0; i < KS_COUNT(command); i++)
        ks_texts_add(arena, &argv, command[i]);
    ks_buf setting = {0};
    self->backend->single_out(&self->device, &setting);
    ks_child_options child = {.argv = argv.items,
                              .environment = (const char *[]){setting.data, NULL},
                              .overrides = true,
                              .own_group = true};
    ks_error err;
    self->child = ks_child_start(&child, &err);
    ks_buf_free(&setting);
    self->deadline_s = ks_awake_s() + KS_MAX(LEAST_TIMEOUT_S, TIMEOUTS * self->timing.timeout_s);
    if (!self->child)
        note_doubt(self, ks_arena_format(arena, "failed: %s", err.message));
}

/* Starts the first of the job's tools from self->tool on, if any is left. */
static void go_on(ks_sanitizer *self)
{
    for (; self->tool < KS_COUNT(tools); self->tool++) {
        if (self->timing.sanitize >> self->tool & 1U && self->report.row.own_share != 0)
            start_tool(self);
        if (self->child)
            return;
    }
}

void ks_sanitizer_begin(ks_sanitizer *self, ks_bytes plan, const ks_report *report)
{
    ks_arena_reset(&self->arena);
    ks_buf encoded = {0};
    ks_report_encode(&encoded, report);
    size_t size = encoded.size;
    ks_reader in = ks_read((ks_bytes){ks_buf_keep(&encoded, &self->arena), size});
    ks_report_decode(&in, &self->arena, &self->report);
    self->is_busy = true;
    self->start_s = ks_awake_s();
    self->tool = 0;
    /* If this fails, the child says that it cannot read the plan. */
    self->file = memfd_create("plan", MFD_CLOEXEC);
    if (ks_write_all(self->file, &self->device, sizeof self->device))
        ks_write_all(self->file, plan.data, plan.size);
    go_on(self);
}

bool ks_sanitizer_is_busy(const ks_sanitizer *self)
{
    return self && self->is_busy;
}

static const char *without_marks(const char *output, ks_arena *arena)
{
    ks_buf text = {0};
    for (char *rest = ks_arena_strdup(arena, output), *line; (line = strsep(&rest, "\n"));) {
        line += strncmp(line, TOOL_MARK, strlen(TOOL_MARK)) == 0 ? strlen(TOOL_MARK) : 0;
        if (line[0] && strcmp(line, "COMPUTE-SANITIZER") != 0)
            ks_buf_printf(&text, "%s%s", text.size ? "\n" : "", line);
    }
    return ks_buf_keep(&text, arena);
}

/* Returns whether it has found a fault. */
static bool take_result(ks_sanitizer *self, bool overran)
{
    ks_child_end end;
    ks_child_stop(self->child, overran ? 0 : EXIT_WAIT_S, &end);
    self->child = NULL;
    const char *ready = strstr(end.text, KS_READY_LINE);
    const char *said = without_marks(
        ready ? ready + strlen(KS_READY_LINE) : end.text + strcspn(end.text, "\n"), &self->arena);
    if (ready && end.status == FOUND_FAULTS) {
        self->report.row.status = KS_STATUS_RUNTIME_ERROR;
        self->report.reason =
            ks_arena_format(&self->arena, "compute-sanitizer's %s: %s", tools[self->tool], said);
        ks_report_forget_times(&self->report);
        return true;
    }
    if (overran)
        note_doubt(self,
                   "did not finish in 30 times timing.timeout; raise that, or check a smaller "
                   "workload");
    else if (end.status || end.signal || !ready || strstr(said, KS_FAILURE_MARK))
        note_doubt(self, ks_arena_format(&self->arena, "failed: %s", said[0] ? said : end.text));
    return false;
}

const ks_report *ks_sanitizer_next(ks_sanitizer *self)
{
    if (self->child) {
        ks_frame frame;
        bool has_ended = ks_child_receive(self->child, 0, &frame) == KS_CHILD_GONE;
        if (!has_ended && ks_awake_s() < self->deadline_s)
            return NULL;
        if (!take_result(self, !has_ended)) {
            self->tool++;
            go_on(self);
        }
    }
    if (self->child)
        return NULL;
    self->report.row.run_ms += (ks_awake_s() - self->start_s) * 1e3;
    end_plan(self);
    return &self->report;
}

struct pollfd ks_sanitizer_pollfd(const ks_sanitizer *self)
{
    return ks_child_pollfd(self->child);
}
