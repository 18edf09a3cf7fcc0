#include "cluster/gpu_fit.h"

#include "language/cuda/nvrtc_build.h"

#include <inttypes.h>
#include <string.h>

#define OTHER_TOOLKIT "load its module, or name its libnvrtc.so in KSWEEP_NVRTC"

/* A cubin runs within its generation, from its own GPU on. */
static bool runs_on(int64_t arch, const ks_device_info *device)
{
    return arch <= device->arch && arch / 10 == device->arch / 10;
}

/* One with an "a" runs on its own GPU alone. */
static bool check_arch(const ks_device_info *device, const char *arch, const char *where,
                       ks_error *err)
{
    int64_t number = ks_arch_number(arch);
    return (strchr(arch, 'a') ? number == device->arch : runs_on(number, device)) ||
           ks_fail(err, KS_BAD_INPUT,
                   "%s: the %s is sm_%" PRId64 ", and cannot run code for %s; leave this out to "
                   "compile for each GPU's own architecture, or use other GPUs",
                   where, device->name, device->arch, arch);
}

static bool check_nvrtc(const ks_nvrtc_range *nvrtc, const ks_device_info *device, ks_error *err)
{
    int nearest = 0;
    for (size_t i = 0; i < nvrtc->arch_count; i++)
        if (runs_on(nvrtc->archs[i], device))
            nearest = KS_MAX(nearest, nvrtc->archs[i]);
    if (nearest == device->arch)
        return true;
    ks_error_set(err, KS_BAD_INPUT, "the %s on %s is sm_%" PRId64 ", and NVRTC %d.%d ",
                 device->name, device->host, device->arch, nvrtc->major, nvrtc->minor);
    if (device->arch < nvrtc->archs[0])
        ks_error_append(err,
                        "compiles only for sm_%d and later; use CUDA %d: " OTHER_TOOLKIT
                        ". Or leave such GPUs out",
                        nvrtc->archs[0], nvrtc->major - 1);
    else
        ks_error_append(err, "does not know it; use a newer CUDA toolkit: " OTHER_TOOLKIT);
    if (nearest)
        ks_error_append(err, ". Or pass --arch sm_%d, whose code it can run", nearest);
    return false;
}

static bool check_driver(const ks_nvrtc_range *nvrtc, const ks_device_info *device, ks_error *err)
{
    return nvrtc->major <= device->driver_major ||
           ks_fail(err, KS_BAD_INPUT,
                   "the driver on %s is for %s, and cannot load what NVRTC %d.%d compiles; use "
                   "CUDA %d: " OTHER_TOOLKIT ". Or have the driver updated",
                   device->host, device->driver, nvrtc->major, nvrtc->minor, device->driver_major);
}

static bool has_gpu(const ks_member *member)
{
    return member->has_device && member->device.arch;
}

bool ks_check_gpu_fit(const ks_cluster *cluster, const char *arch, const char *arch_where,
                      ks_error *err)
{
    ks_nvrtc_range nvrtc = {0};
    for (const ks_member *m = cluster->members; m < cluster->members + cluster->size; m++) {
        if (!has_gpu(m))
            continue;
        if ((!nvrtc.major && !ks_nvrtc_find_range(&nvrtc, err)) ||
            !(arch ? check_arch(&m->device, arch, arch_where, err)
                   : check_nvrtc(&nvrtc, &m->device, err)) ||
            !check_driver(&nvrtc, &m->device, err))
            return false;
    }
    return true;
}

void ks_warn_of_newer_ptx(const ks_cluster *cluster, const ks_observer *observer)
{
    ks_nvrtc_range nvrtc = {0};
    ks_error no_nvrtc;
    for (const ks_member *m = cluster->members; m < cluster->members + cluster->size; m++) {
        if (!has_gpu(m) || (!nvrtc.major && !ks_nvrtc_find_range(&nvrtc, &no_nvrtc)) ||
            nvrtc.major != m->device.driver_major || nvrtc.minor <= m->device.driver_minor)
            continue;
        ks_notify(observer, KS_WARNING,
                  "the driver on %s is for %s, and the toolkit is %d.%d. CUDA C++ is not affected, "
                  "but the driver may refuse a PTX source from this toolkit; make such a source "
                  "with %s",
                  m->host, m->device.driver, nvrtc.major, nvrtc.minor, m->device.driver);
        return;
    }
}
