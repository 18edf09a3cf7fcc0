#include "backend/host/sharing.h"

#include <errno.h>
#include <string.h>
#include <sys/shm.h>

static ks_fault fail(size_t bytes, ks_error *err)
{
    ks_error_set(err, KS_FAILED, "cannot share %zu bytes of host memory: %s", bytes,
                 strerror(errno));
    return KS_FAULT_MEMORY;
}

/* Linux lets others attach a segment that is marked for removal, so no kill can leave one behind.
 */
ks_fault ks_host_share(ks_device *device, size_t bytes, ks_shared_memory *memory,
                       ks_address *address, ks_error *err)
{
    *memory = (ks_shared_memory){.bytes = bytes + 1};
    int id = shmget(IPC_PRIVATE, memory->bytes, 0600);
    if (id < 0)
        return fail(bytes, err);
    memcpy(memory->handle, &id, sizeof id);
    ks_fault fault = ks_host_attach(device, memory, address, err);
    shmctl(id, IPC_RMID, NULL);
    return fault;
}

ks_fault ks_host_attach(ks_device *device, const ks_shared_memory *memory, ks_address *address,
                        ks_error *err)
{
    (void)device;
    int id = 0;
    memcpy(&id, memory->handle, sizeof id);
    *address = (ks_address)shmat(id, NULL, 0);
    return *address == (ks_address)-1 ? fail(memory->bytes, err) : KS_FAULT_NONE;
}

ks_fault ks_host_detach(ks_device *device, ks_address address, bool is_owner, ks_error *err)
{
    (void)device, (void)is_owner, (void)err;
    shmdt((void *)address);
    return KS_FAULT_NONE;
}
