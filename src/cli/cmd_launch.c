#include "backend/backends.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/display.h"
#include "cli/row_steps.h"
#include "runner/single_launch.h"
#include "sweep/stored_variant.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { HANDLER_STACK_BYTES = 1 << 16 };

static const struct {
    int number;
    const char *message;
} crashes[] = {
#define CRASH(number, what)                                                                        \
    {                                                                                              \
        number, "ksweep: the launch crashed: " what " (" #number ")\n"                             \
    }
    CRASH(SIGSEGV, "invalid memory access"), CRASH(SIGBUS, "invalid memory access"),
    CRASH(SIGILL, "illegal instruction"),    CRASH(SIGTRAP, "trap"),
    CRASH(SIGFPE, "arithmetic error"),       CRASH(SIGABRT, "aborted"),
#undef CRASH
};

static void report_crash(int number)
{
    for (size_t i = 0; i < KS_COUNT(crashes); i++)
        if (crashes[i].number == number)
            ks_write_all(STDERR_FILENO, crashes[i].message, strlen(crashes[i].message));
    _exit(KS_FAILED);
}

/* A host function, or a kernel on the host device, crashes this very process. A debugger still
 * stops first. */
static void catch_crashes(void)
{
    static char stack[HANDLER_STACK_BYTES];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_handler = report_crash, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < KS_COUNT(crashes); i++)
        sigaction(crashes[i].number, &action, NULL);
}

/* The first that is visible, which is also the one that a host function takes for granted. */
static bool find_device(const ks_stored_variant *stored, const ks_args *args,
                        const ks_backend **backend, ks_device_info *device, ks_error *err)
{
    const char *kind = stored->device ? stored->device->kind : "";
    *backend = ks_backend_named(ks_args_text(args, "device", kind));
    *backend = *backend ? *backend : ks_backends[0];
    ks_device_info devices[KS_MAX_DEVICES];
    if ((*backend)->list(devices, err) == 0) {
        ks_error_prefix(err, "there is no %s device to launch on (--device chooses the kind)",
                        (*backend)->name);
        return false;
    }
    *device = devices[0];
    if (stored->device && strcmp(kind, device->kind) == 0 &&
        strcmp(stored->device->name, device->name) != 0)
        ks_warn("row %zu ran on %s, and this is %s", stored->index, stored->device->name,
                device->name);
    return true;
}

static ks_rebuild plan_rebuild(const ks_stored_variant *stored, const ks_args *args,
                               const ks_backend *backend, const ks_device_info *device)
{
    ks_rebuild how = {.backend = backend->name, .arch = stored->toolchain.arch};
    bool keeps_arch = backend->build || ks_arch_number(how.arch) == device->arch;
    if (!how.arch[0] || !keeps_arch)
        how.arch = ks_arena_format(args->arena, "sm_%" PRId64, device->arch);
    how.debug_option = ks_args_has(args, "debug")      ? "-G"
                       : ks_args_has(args, "lineinfo") ? "-lineinfo"
                                                       : NULL;
    if (how.debug_option)
        how.source_folder = ks_arena_format(args->arena, "%s.row-%zu",
                                            ks_path_name(args->operands.items[0]), stored->index);
    return how;
}

static void announce(ks_stored_variant *stored, const ks_rebuild *how, const ks_device_info *device)
{
    const ks_manifest *manifest = &ks_results_contents(stored->results)->manifest;
    ks_buf line = {0};
    if (manifest->workload_count > 1)
        ks_buf_printf(&line, " %s", manifest->workloads[stored->row.workload].name);
    for (size_t i = 0; i < stored->row.param_count; i++)
        if (!ks_is_absent(stored->row.params[i]))
            ks_buf_printf(&line, " %s=%s", manifest->params[i].name,
                          ks_spelt(&stored->arena, stored->row.params[i]));
    ks_say(stdout, "Launching row %zu (%s) on %s%s%s", stored->index,
           ks_status_names[stored->row.status], device->name, line.size ? ":" : "",
           ks_buf_text(&line));
    ks_buf_free(&line);
    ks_print_steps(stdout, &stored->row, false, &stored->arena);
    if (how->source_folder)
        ks_say(stdout, "  Compiled with %s; its source is in %s/", how->debug_option,
               how->source_folder);
    fflush(stdout);
}

static bool launch(ks_stored_variant *stored, const ks_args *args, ks_error *err)
{
    const ks_backend *backend = NULL;
    ks_device_info device;
    if (!find_device(stored, args, &backend, &device, err) ||
        !ks_stored_variant_make(stored, ks_args_text(args, "job-folder", NULL), &device, err))
        return false;
    ks_rebuild how = plan_rebuild(stored, args, backend, &device);
    ks_artifact artifact;
    ks_plan plan;
    if (!ks_stored_variant_compile(stored, &how, &artifact, err))
        return false;
    for (size_t i = 0; i < stored->warnings.count; i++)
        ks_warn("%s", stored->warnings.items[i]);
    if (!ks_variant_fits(&stored->variant, &artifact, &device, err) ||
        !ks_variant_plan(&stored->variant, (ks_key){0}, &artifact, &stored->arena, &plan, err)) {
        ks_error_prefix(err, "row %zu cannot be launched", stored->index);
        err->code = KS_FAILED;
        return false;
    }
    announce(stored, &how, &device);
    catch_crashes();
    if (!ks_launch_once(backend, &device, &plan, NULL, err)) {
        fflush(stdout);
        ks_error_prefix(err, "the launch failed");
        return false;
    }
    puts("It ran without a fault. Its outputs were not checked.");
    return true;
}

static bool run_launch(const ks_args *args, ks_error *err)
{
    /* What a kernel on the CPU has printed must not be lost when it crashes. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    uint64_t index = 0;
    if (!ks_args_has(args, "row"))
        return ks_fail(err, KS_BAD_INPUT, "launch needs --row N; `ksweep best` gives the winner's");
    if (!ks_args_integer(args, "row", 0, INT64_MAX, &index, err))
        return false;
    ks_results *results = ks_results_open(args->operands.items[0], err);
    if (!results)
        return false;
    ks_stored_variant stored;
    bool ok = ks_stored_variant_open(&stored, results, index, err) && launch(&stored, args, err);
    ks_stored_variant_close(&stored);
    ks_results_close(results);
    return ok;
}

const ks_command ks_launch_command = {
    .name = "launch",
    .operands = "FILE",
    .summary = "run one row's variant once, for a profiler or a debugger",
    .options =
        (const ks_option[]){
            {"row", 0, "N", "the row, counting from 0"},
            {"device", 0, KS_BACKEND_NAMES, "where to run it (default: the kind that it ran on)"},
            {"lineinfo", 0, NULL, "compile with -lineinfo, and write its source to ./FILE.row-N/"},
            {"debug", 0, NULL, "the same with -G, for a debugger"},
            {"job-folder", 0, "DIR", "where the job's array files or candidates now are"},
            {0},
        },
    .notes = "It runs in this process, and launches no other kernels. It compiles the source that\n"
             "FILE holds. A fault gives exit status 1; outputs are not checked.\n"
             "  ncu --clock-control none ksweep launch FILE --row N --lineinfo\n"
             "  compute-sanitizer ksweep launch FILE --row N --lineinfo\n"
             "  cuda-gdb --args ksweep launch FILE --row N --debug",
    .run = run_launch,
};
