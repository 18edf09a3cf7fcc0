#include "runner/sanitized_child.h"

#include "backend/backends.h"
#include "base/file.h"
#include "language/torch.h"
#include "runner/single_launch.h"

#include <stdio.h>

enum { MAX_FILE_BYTES = 1 << 30 };

static void announce(void)
{
    fputs(KS_READY_LINE, stderr);
}

static bool launch(const ks_backend *backend, const char *path, bool is_module, ks_error *err)
{
    ks_buf file = {0};
    ks_arena arena = {0};
    ks_device_info device;
    ks_plan plan;
    bool ok = ks_file_read(path, MAX_FILE_BYTES, &file, err);
    ks_reader in = ks_read(ks_buf_bytes(&file));
    ks_get_raw(&in, &device, sizeof device);
    ok = ok && (ks_plan_decode((ks_bytes){in.at, in.left}, &arena, &plan) ||
                ks_fail(err, KS_FAILED, "a damaged plan"));
    if (ok && is_module)
        ks_module_run_alone(plan.binary, ks_arena_format(&arena, "sm_%d", (int)device.arch),
                            KS_READY_LINE, KS_FAILURE_MARK, err);
    ok = ok && !is_module && ks_launch_once(backend, &device, &plan, announce, err);
    ks_arena_free(&arena);
    ks_buf_free(&file);
    return ok;
}

int ks_sanitized_main(int argc, char **argv)
{
    const ks_backend *backend = argc >= 2 ? ks_backend_named(argv[0]) : NULL;
    /* What a kernel prints would crowd out the tool's report. */
    if (!backend || !freopen("/dev/null", "w", stdout))
        return KS_BAD_INPUT;
    ks_error err;
    if (!launch(backend, argv[1], argc > 2, &err))
        fprintf(stderr, KS_FAILURE_MARK "%s\n", err.message);
    return KS_OK;
}
