/* The only memory that the runner shares with a model that it calls. It holds a copy of one
 * example's inputs, each time at another place than the last, and room for the outputs. */
#ifndef KS_RUNNER_MODULES_EXCHANGE_H
#define KS_RUNNER_MODULES_EXCHANGE_H

#include "runner/modules/example.h"

/* Starts as zeros. */
typedef struct {
    ks_shared_memory memory;
    ks_address address;
    ks_address inputs, outputs; /* of the last call */
    size_t calls;
} ks_exchange;

void ks_exchange_release(ks_judging *judging, ks_exchange *exchange);

/* Makes room for an example, and leaves nothing in it of what went before. */
bool ks_exchange_clear(ks_judging *judging, ks_exchange *exchange, const ks_example *example);

typedef struct {
    const char *who;
    double timeout_s;
    bool is_timed;
    bool wants_outputs;
    bool is_closely_watched; /* its free memory is poisoned, and its kernels are noted */
    bool is_compiled;        /* the problem's model under torch.compile */
} ks_model_call;

bool ks_exchange_call(ks_judging *judging, ks_exchange *exchange, ks_process *process,
                      const ks_example *example, ks_model_call call, ks_sighting *sighting);

#endif
