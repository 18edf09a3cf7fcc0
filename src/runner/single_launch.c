#include "runner/single_launch.h"

#include "runner/bound_plan.h"

static void watch_nothing(ks_culprit blame, double seconds)
{
    (void)blame, (void)seconds;
}

bool ks_launch_once(const ks_backend *backend, const ks_device_info *info, const ks_plan *plan,
                    void (*announce)(void), ks_error *err)
{
    ks_open_device device = {.backend = backend, .watch = watch_nothing};
    if (backend->open(info->uuid, &device.handle, err) != KS_FAULT_NONE)
        return false;
    ks_buffer_cache *cache = ks_buffer_cache_create_bare(&device);
    ks_arena arena = {0};
    double kernel_ms = 0;
    double time_ms = 0;
    double occupancy = 0;
    ks_kernel_facts facts;
    ks_bound_plan *bound = ks_plan_bind(plan, &device, cache, false, &kernel_ms, &arena);
    if (bound && ks_bound_load(bound, &facts)) {
        if (announce)
            announce();
        ks_bound_launch(bound, &time_ms, &occupancy);
    }
    bool ok = bound && ks_bound_unload(bound);
    if (!ok)
        ks_error_set(err, KS_FAILED, "%s", device.err.message);
    ks_buffer_cache_destroy(cache);
    if (device.fault < KS_FAULT_KERNEL) /* taking it apart could hang after a crash */
        backend->close(device.handle);
    ks_arena_free(&arena);
    return ok;
}
