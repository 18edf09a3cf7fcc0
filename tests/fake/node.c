#include "node.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const fake_model models[] = {
    {"Fake H100", 90, 4, 232448, 1},  {"Fake A100", 80, 3, 166912, 2},
    {"Fake B200", 100, 4, 232448, 1}, {"Fake K80", 37, 4, 49152, 1},
    {"Fake V100", 70, 4, 98304, 1},   {"Fake N100", 109, 4, 232448, 1},
    {"Fake Z100", 990, 4, 232448, 1},
};

const char *fake_text(const char *variable)
{
    const char *text = getenv(variable);
    return text ? text : "";
}

double fake_number(const char *variable)
{
    return strtod(fake_text(variable), NULL);
}

static const char *node_name(void)
{
    const char *name = fake_text("SLURMD_NODENAME");
    return name[0] ? name : "local";
}

int fake_gpu_count(void)
{
    bool is_cpu_node = node_name()[0] == 'c';
    return is_cpu_node ? 0 : (int)strnlen(fake_text("FAKE_GPU_MODELS"), FAKE_MAX_GPUS);
}

const fake_model *fake_model_of(int gpu)
{
    char letter = fake_text("FAKE_GPU_MODELS")[gpu];
    for (size_t i = 0; i < sizeof models / sizeof *models; i++)
        if (models[i].name[strlen("Fake ")] == letter)
            return &models[i];
    return &models[0];
}

void fake_uuid_of(int gpu, char *text)
{
    uint32_t node = 0;
    for (const char *at = node_name(); *at; at++)
        node = node << 8 | (unsigned char)*at;
    snprintf(text, FAKE_UUID_BYTES, "GPU-%08x-fa4e-0000-0000-%012x", node, (unsigned)gpu);
}

static int open_in_folder(const char *name, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", fake_text("FAKE_GPU_FOLDER"), name);
    int fd = getenv("FAKE_GPU_FOLDER") ? open(path, flags | O_CREAT | O_CLOEXEC, 0666) : -1;
    if (fd < 0) {
        fputs("the test-only driver needs a FAKE_GPU_FOLDER that it can write\n", stderr);
        abort();
    }
    return fd;
}

fake_state *fake_state_of(int gpu)
{
    static fake_state *states;
    if (!states) {
        size_t bytes = (FAKE_MAX_GPUS + 1) * sizeof *states;
        int fd = open_in_folder(node_name(), O_RDWR);
        if (ftruncate(fd, (off_t)bytes) != 0)
            abort();
        states = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        close(fd);
    }
    return &states[gpu + 1];
}

void fake_log(int gpu, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    int fd = open_in_folder("events", O_WRONLY | O_APPEND);
    dprintf(fd, "%s %d %s\n", node_name(), gpu, text);
    close(fd);
}
