#include "runner/modules/exchange.h"

#include <string.h>

enum { PLACES = 16, PLACE_BYTES = 4096, ROOM_FOR_PLACES = PLACES * PLACE_BYTES };

static uint64_t bytes_for(const ks_example *example)
{
    return example->memory.bytes + ROOM_FOR_PLACES;
}

void ks_exchange_release(ks_judging *judging, ks_exchange *self)
{
    ks_judging_unshare(judging, &self->address);
    self->memory.bytes = 0;
}

bool ks_exchange_clear(ks_judging *judging, ks_exchange *self, const ks_example *example)
{
    uint64_t bytes = bytes_for(example);
    if (self->memory.bytes < bytes || self->memory.bytes / 4 > bytes) {
        ks_shared_memory memory;
        ks_address address = 0;
        ks_exchange_release(judging, self);
        if (!KS_JUDGING_DEVICE(judging, share, bytes, &memory, &address))
            return false;
        self->memory = memory;
        self->address = address;
    }
    return KS_JUDGING_DEVICE(judging, set, self->address, 0xff, self->memory.bytes);
}

bool ks_exchange_call(ks_judging *judging, ks_exchange *self, ks_process *process,
                      const ks_example *example, ks_model_call call, ks_sighting *sighting)
{
    if (self->memory.bytes < bytes_for(example) && !ks_exchange_clear(judging, self, example))
        return false;
    self->inputs = self->address + self->calls++ % PLACES * PLACE_BYTES;
    self->outputs = self->address + ROOM_FOR_PLACES + example->input_bytes;
    if (!KS_JUDGING_DEVICE(judging, copy,
                           (ks_transfer){self->inputs, example->address, example->input_bytes}) ||
        !ks_judging_wait(judging, self->address))
        return false;
    ks_buf members = {0};
    ks_emit_shared(&members, &self->memory);
    ks_emit_value(&members, "inputs_at", ks_int((int64_t)(self->inputs - self->address)));
    ks_emit_value(&members, "input_bytes", ks_int((int64_t)example->input_bytes));
    ks_emit_value(&members, "outputs_at",
                  ks_int(call.wants_outputs ? (int64_t)(self->outputs - self->address) : 0));
    ks_emit_value(&members, "draw", ks_int(example->kind.draw));
    ks_emit_value(&members, "is_timed", ks_bool(call.is_timed));
    ks_emit_value(&members, "flush_l2", ks_bool(judging->timing->flush_l2));
    ks_emit_value(&members, "is_watched", ks_bool(call.is_closely_watched));
    ks_emit_value(&members, "is_compiled", ks_bool(call.is_compiled));
    ks_process_send(process, KS_MODULE_CALL, &members,
                    &(ks_bytes){example->layout, strlen(example->layout)}, 1);
    ks_reply reply;
    bool ok = ks_process_await(judging->processes, process, call.who, call.timeout_s, &reply);
    *sighting = reply.sighting;
    return ok;
}
