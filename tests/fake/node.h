/* The made-up GPUs of one node, as both test-only libraries see them. FAKE_GPU_* variables describe
 * them, and e2e/fake_gpus.py explains each. */
#ifndef FAKE_NODE_H
#define FAKE_NODE_H

#include <stdatomic.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

enum { FAKE_MAX_GPUS = 32, FAKE_MAX_RULES = 256, FAKE_UUID_BYTES = 41, FAKE_CLOCK_MHZ = 1500 };

typedef struct {
    const char *name;
    int arch, multiprocessors, max_shared_bytes;
    double slowness;
} fake_model;

/* In a mapped file, since a GPU outlives the processes that use it. */
typedef struct {
    atomic_long calls[FAKE_MAX_RULES]; /* that each rule of FAKE_GPU_FAIL has matched */
    atomic_long scripted_launches;
    unsigned graphics_mhz, memory_mhz, power_mw; /* 0 unless set */
} fake_state;

int fake_gpu_count(void);
const fake_model *fake_model_of(int gpu);
void fake_uuid_of(int gpu, char *text);
fake_state *fake_state_of(int gpu); /* -1 stands for the driver itself */

const char *fake_text(const char *variable); /* "" when it is not set */
double fake_number(const char *variable);

/* Adds a line to the file `events`: the node, the GPU, then this. */
void fake_log(int gpu, const char *format, ...) __attribute__((format(printf, 2, 3)));

#pragma GCC visibility pop

#endif
