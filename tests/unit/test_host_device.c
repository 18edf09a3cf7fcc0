/* Builds kernels for the host and runs them, through the two public interfaces. */
#include "unit.h"

#include "backend/backends.h"
#include "backend/host/build.h"
#include "base/file.h"
#include "base/memory.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUT_COUNT = 4096 };

#define host ks_backend_named("host")

/* A loaded kernel whose first parameter is `int *out`. */
typedef struct {
    ks_device *device;
    ks_kernel_facts facts;
    ks_module *module;
    ks_device_step step;
    ks_launch_order order;
    ks_address address;
    void *arguments[3];
    int *out;
    ks_error err;
} rig;

static bool build(ks_program program, ks_buf *binary, ks_buf *log)
{
    ks_error err;
    const char *scratch = ks_test_path("scratch folder");
    CU_ASSERT_FATAL(ks_make_folders(scratch, &err));
    program.kernel = program.kernel ? program.kernel : "k";
    program.arch = "sm_90";
    return ks_host_build(&program, scratch, binary, log);
}

static rig *load_program(ks_program program)
{
    ks_buf binary = {0}, log = {0};
    bool built = build(program, &binary, &log);
    fputs(ks_buf_text(&log), stderr);
    CU_ASSERT_FATAL(built);
    rig *r = ks_alloc(1, sizeof *r);
    r->step = (ks_device_step){.grid = {1, 1, 1}, .block = {1, 1, 1}, .arguments = r->arguments};
    r->order = (ks_launch_order){.steps = &r->step, .step_count = 1};
    r->arguments[0] = &r->address;
    CU_ASSERT_FATAL(!host->open("", &r->device, &r->err));
    CU_ASSERT_FATAL(!host->load(r->device, ks_buf_bytes(&binary), &r->module, &r->err));
    CU_ASSERT_FATAL(
        !host->kernel(r->device, r->module, 0, "", &r->step.kernel, &r->facts, &r->err));
    CU_ASSERT_FATAL(!host->allocate(r->device, OUT_COUNT * sizeof(int), &r->address, &r->err));
    r->out = (int *)r->address;
    ks_buf_free(&binary);
    ks_buf_free(&log);
    return r;
}

static rig *load(const char *source)
{
    return load_program((ks_program){.source = source});
}

static ks_fault launch(rig *r, uint32_t blocks, uint32_t threads)
{
    double time_ms, occupancy;
    r->step.grid[0] = blocks;
    r->step.block[0] = threads;
    return host->launch(r->device, &r->order, &time_ms, &occupancy, &r->err);
}

static void finish(rig *r)
{
    CU_ASSERT(!host->unload(r->device, r->module, &r->err));
    host->close(r->device);
    free(r);
}

/* Runs a kernel of tests/unit/host_kernels, which checks itself and counts its threads. */
static void expect_passes_as(const char *name, uint32_t blocks, uint32_t threads, bool cooperative)
{
    ks_buf source = {0};
    ks_error err;
    char *path = ks_format("%s/tests/unit/host_kernels/%s", KS_SOURCE_DIR, name);
    CU_ASSERT_FATAL(ks_file_read(path, 1 << 20, &source, &err));
    rig *r = load(source.data);
    r->step.shared_bytes = 4096;
    r->step.cooperative = cooperative;
    CU_ASSERT(launch(r, blocks, threads) == KS_FAULT_NONE);
    fputs(r->err.message, stderr);
    CU_ASSERT_EQUAL(r->out[0], (int)(blocks * threads));
    finish(r);
    free(path);
    ks_buf_free(&source);
}

static void expect_passes(const char *name, uint32_t blocks, uint32_t threads)
{
    expect_passes_as(name, blocks, threads, false);
}

static void expect_refusal(ks_program program, const char *first_line, const char *later)
{
    ks_buf binary = {0}, log = {0};
    CU_ASSERT_FALSE(build(program, &binary, &log));
    const char *text = ks_buf_text(&log), *found = strstr(text, first_line);
    bool explained = found && found < strchr(text, '\n') && strstr(text, later);
    CU_ASSERT(explained);
    if (!explained)
        fputs(text, stderr);
    ks_buf_free(&binary);
    ks_buf_free(&log);
}

static void every_thread_runs_once_with_its_own_indices(void)
{
    rig *r = load("__global__ void k(int *out) {\n"
                  "  dim3 t = threadIdx, b = blockIdx;\n"
                  "  __syncthreads();\n"
                  "  int block = (b.z * gridDim.y + b.y) * gridDim.x + b.x;\n"
                  "  int i = ((block * blockDim.z + t.z) * blockDim.y + t.y) * blockDim.x + t.x;\n"
                  "  out[i] += 1 + threadIdx.x + 10 * threadIdx.y + 100 * threadIdx.z; }");
    r->step.grid[1] = r->step.block[1] = 3;
    r->step.grid[2] = r->step.block[2] = 2;
    CU_ASSERT(!launch(r, 4, 7));
    for (int i = 0; i < OUT_COUNT; i++)
        CU_ASSERT_EQUAL(r->out[i],
                        i < 24 * 42 ? 1 + i % 7 + 10 * (i / 7 % 3) + 100 * (i / 21 % 2) : 0);
    finish(r);
}

static void barriers_and_shared_memory_work_in_every_spelling(void)
{
    expect_passes("shared.cu", 3, 1024);
}

static void warp_functions_and_atomics_follow_the_programming_guide(void)
{
    expect_passes("warps.cu", 2, 80);
}

static void numbers_round_and_convert_as_on_a_gpu(void)
{
    expect_passes("numbers.cu", 1, 1);
}

static void library_headers_are_found(void)
{
    expect_passes("libraries.cu", 2, 64);
}

static void templates_symbols_and_arguments_survive_short_macros(void)
{
    static const char *const symbols[] = {"a::weights", "offset", "fixed"};
    rig *r = load_program((ks_program){
        .source = "#define N 3\n#define T int\n#define A 1\n#define x 2\n#define value 5\n"
                  "#define run 1\n#define I 1\n#define bytes 1\n"
                  "namespace a { __constant__ int weights[N]; }\n"
                  "__device__ int offset; __constant__ const int fixed[2] = {1, 2};\n"
                  "namespace a { template <class U, int n> __global__ void __launch_bounds__(n)\n"
                  "k(U *__restrict__ out, const char c, float4 v) { __shared__ T s[N];\n"
                  "  extern __shared__ U d[]; assert(n); *out = weights[x] + offset + c + v.w; } }",
        .kernel = "a::k<T, 64>",
        .symbols = symbols,
        .symbol_count = KS_COUNT(symbols)});
    const int values[] = {1000, 2000, 3000};
    ks_address address;
    size_t bytes;
    for (size_t i = 0; i < 2; i++) {
        CU_ASSERT_FATAL(!host->symbol(r->device, r->module, i, "", &address, &bytes, &r->err));
        CU_ASSERT_EQUAL_FATAL(bytes, i == 0 ? 12 : 4);
        host->upload(r->device, address, (ks_bytes){values, bytes}, &r->err);
    }
    CU_ASSERT(host->symbol(r->device, r->module, 2, "fixed", &address, &bytes, &r->err) ==
              KS_FAULT_REFUSED);
    _Alignas(16) float unaligned[] = {0, 0, 0, 0, 50};
    r->arguments[1] = &(char){-7};
    r->arguments[2] = unaligned + 1;
    CU_ASSERT(launch(r, 1, 65) == KS_FAULT_REFUSED && strstr(r->err.message, "bounds__(64)"));
    CU_ASSERT_EQUAL(r->out[0], 0);
    CU_ASSERT(!launch(r, 1, 64));
    CU_ASSERT_EQUAL(r->out[0], 3000 + 1000 - 7 + 50);
    finish(r);
}

static void headers_and_options_apply_and_stay_in_scratch(void)
{
    static const ks_file headers[] = {
        {"../../../up.h", "#pragma once\nconst int up = 1;", false},
        {"sub/a.h", "#include \"b.h\"\n#include \"../../../up.h\"", false},
        {"b.h", "const int b = 20;", false},
        {"stdint.h", "#error only for NVRTC", true},
    };
    static const char *const options[] = {"-DT=300", "--define-macro=ON", "-DOFF",    "-UOFF", "-D",
                                          "NDEBUG",  "--std=c++11",       "-lineinfo"};
    ks_test_file("open/far.h", "const int far = 4000;");
    const char *folder = ks_test_path("open");
    rig *r = load_program((ks_program){
        .source = "#include \"sub/a.h\"\n#include \"../../../up.h\"\n#include <stdint.h>\n"
                  "#define NAME \"far.h\"\n#include NAME\n"
                  "#if defined OFF || !ON || __cplusplus != 201103 || __CUDA_ARCH__ != 900\n"
                  "#error\n#endif\n"
                  "__global__ void k(int32_t *out) { assert(0); *out = up + b + T + far; }",
        .headers = headers,
        .header_count = KS_COUNT(headers),
        .options = options,
        .option_count = KS_COUNT(options),
        .folders = &folder,
        .folder_count = 1});
    CU_ASSERT(!launch(r, 1, 1));
    CU_ASSERT_EQUAL(r->out[0], 4321);
    CU_ASSERT(ks_file_exists(ks_test_path("scratch folder/host-program/up.h")));
    finish(r);
}

static void what_cannot_be_built_is_explained_at_the_users_line(void)
{
    expect_refusal((ks_program){.source = "#line 1 \"mine.cu\"\n__global__ void\n"
                                          "__launch_bounds__(\n32) k() {\n"
                                          "extern __shared__\nint s[];\nmissing(); }"},
                   "mine.cu:6:", "missing");
    expect_refusal((ks_program){.source =
                                    "\n__global__ void k(int *o) {\n"
                                    "asm volatile(\"mov.u32 %0, %%laneid;\" : \"=r\"(*o)); }"},
                   "cannot run inline PTX", KS_PROGRAM_FILE ":3");
    expect_refusal((ks_program){.source = "#include <mma.h>\nusing namespace nvcuda;\n"
                                          "__global__ void k() { wmma::fragment<int> a; }"},
                   "cannot run tensor-core", KS_PROGRAM_FILE ":3");
    expect_refusal((ks_program){.source = "__device__ void f(); __global__ void k() { f(); }"},
                   "undefined", "f()");
    expect_refusal((ks_program){.source = "__global__ void k() { extern __shared__ int"}, "error",
                   "");
    expect_refusal((ks_program){.language = "ptx", .source = ""}, "cannot run PTX", "");
}

static void a_missing_compiler_is_named(void)
{
    ks_buf identity = {0};
    ks_error err;
    CU_ASSERT(ks_host_compiler(&identity, &err) && identity.size > 0);
    char *before = ks_strdup(getenv("KSWEEP_CXX") ? getenv("KSWEEP_CXX") : "");
    setenv("KSWEEP_CXX", "no-such-compiler", 1);
    CU_ASSERT(!ks_host_compiler(&identity, &err) && strstr(err.message, "no-such-compiler"));
    expect_refusal((ks_program){.source = ""}, "needs a C++ compiler", "");
    setenv("KSWEEP_CXX", before, 1);
    free(before);
    ks_buf_free(&identity);
}

static void faults_that_a_gpu_would_meet_are_reported(void)
{
    static const char *const reasons[] = {KS_PROGRAM_FILE ":3: assertion failed: threadIdx.x < 40",
                                          "__trap",
                                          KS_PROGRAM_FILE ":5: misaligned",
                                          KS_PROGRAM_FILE ":6: misaligned",
                                          "byte 64 of dynamic shared",
                                          "deadlock in warp 0"};
    rig *r = load("__global__ void k(int *out, int fault) { extern __shared__ int s[];\n"
                  "  __syncthreads();\n"
                  "  if (fault == 0) assert(threadIdx.x < 40);\n"
                  "  if (fault == 1) __trap();\n"
                  "  if (fault == 2) { int4 v = *(int4 *)(out + 2); *out = v.x; }\n"
                  "  if (fault == 3) ((int2 *)(s + 1))[1] = make_int2(1, 2);\n"
                  "  if (fault == 4) s[16] = 0;\n"
                  "  if (fault == 5 && threadIdx.x < 8) __syncwarp();\n"
                  "  out[1] = __syncthreads_count(1); }");
    int fault = 0;
    r->arguments[1] = &fault;
    r->step.shared_bytes = 64;
    for (; fault < (int)KS_COUNT(reasons); fault++)
        CU_ASSERT(launch(r, 2, 64) == KS_FAULT_KERNEL && strstr(r->err.message, reasons[fault]));
    CU_ASSERT(!launch(r, 2, 64) && r->out[1] == 64);
    CU_ASSERT(launch(r, 1, 1025) == KS_FAULT_REFUSED && launch(r, 0, 1) == KS_FAULT_REFUSED);
    r->step.shared_bytes = 227 * 1024 + 1;
    CU_ASSERT(launch(r, 1, 1) == KS_FAULT_REFUSED);
    finish(r);
}

static void a_write_outside_an_array_kills_the_process(void)
{
    rig *r = load("__global__ void k(int *out, int i) { out[i] = 1; }");
    int indices[] = {OUT_COUNT, -1000000, 1000000};
    for (size_t i = 0; i < KS_COUNT(indices); i++) {
        r->arguments[1] = &indices[i];
        fflush(NULL);
        pid_t child = fork();
        if (child == 0) {
            signal(SIGSEGV, SIG_DFL);
            _exit(launch(r, 1, 1));
        }
        int status = 0;
        waitpid(child, &status, 0);
        CU_ASSERT(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
    }
    finish(r);
}

static void samples_restore_and_repeats_do_not(void)
{
    rig *r = load("__global__ void k(int *out) { ++*out; }");
    r->out[1] = 10;
    r->order.restores = &(ks_transfer){r->address, r->address + sizeof(int), sizeof(int)};
    r->order.restore_count = 1;
    r->order.flush_l2 = true;
    double times_ms[3] = {NAN, NAN, NAN};
    CU_ASSERT(!host->sample(r->device, &r->order, 3, times_ms, &r->err));
    CU_ASSERT(r->out[0] == 11 && times_ms[2] >= 0);
    CU_ASSERT(!host->repeat(r->device, &r->order, 5, times_ms, &r->err));
    CU_ASSERT_EQUAL(r->out[0], 16);

    ks_module *module;
    ks_address address;
    CU_ASSERT(host->allocate(r->device, SIZE_MAX, &address, &r->err) == KS_FAULT_MEMORY);
    CU_ASSERT(host->load(r->device, (ks_bytes){"junk", 4}, &module, &r->err) == KS_FAULT_REFUSED);
    finish(r);
}

static void steps_run_different_kernels_and_take_the_largest_struct(void)
{
    static const ks_entry entries[] = {{.name = "first"}, {.name = "second<3>"}};
    rig *r = load_program((ks_program){
        .source = "struct Big { int v[8189]; };\n"
                  "__global__ void first(int *out) { *out = 5; }\n"
                  "template <int n> __global__ void second(int *out, __grid_constant__ const Big b)"
                  "{ __syncthreads(); atomicAdd(out, n * b.v[8188]); }",
        .entries = entries,
        .entry_count = KS_COUNT(entries)});
    static int big[8189] = {[8188] = 100};
    r->arguments[1] = big;
    ks_device_step steps[] = {r->step, r->step};
    steps[1].block[0] = 4;
    CU_ASSERT(host->kernel(r->device, r->module, 2, "", &steps[1].kernel, &r->facts, &r->err));
    CU_ASSERT(!host->kernel(r->device, r->module, 1, "", &steps[1].kernel, &r->facts, &r->err));
    r->order.steps = steps;
    r->order.step_count = 2;
    double times_ms[] = {NAN, NAN};
    CU_ASSERT(!host->time_steps(r->device, &r->order, times_ms, &r->err));
    CU_ASSERT(r->out[0] == 5 + 4 * 300 && times_ms[0] >= 0 && times_ms[1] >= 0);
    finish(r);
}

static void what_the_kernel_does_not_need_may_hold_anything(void)
{
    expect_passes("unreached.cu", 1, 1);
}

static void blocks_of_a_cluster_or_a_cooperative_grid_wait_for_each_other(void)
{
    expect_passes_as("together.cu", 6, 70, true);
}

static void mistakes_between_blocks_are_reported(void)
{
    rig *r = load("#include <cooperative_groups.h>\nusing namespace cooperative_groups;\n"
                  "__global__ void k(int *out, int mode) { __shared__ int s; s = 5;\n"
                  "  if (mode == 0 && blockIdx.x != 7) this_grid().sync();\n"
                  "  if (mode == 1) *out = *this_cluster().map_shared_rank(&s, 2);\n"
                  "  if (mode == 2) { this_cluster().sync();\n"
                  "    out[blockIdx.x] = *this_cluster().map_shared_rank(&s, 1 - blockIdx.x); } }");
    int mode = 0;
    r->arguments[1] = &mode;
    CU_ASSERT(launch(r, 2, 1) == KS_FAULT_KERNEL && strstr(r->err.message, "cooperative launch"));
    r->step.cooperative = true;
    CU_ASSERT(!launch(r, 7, 1));
    CU_ASSERT(launch(r, 8, 1) == KS_FAULT_KERNEL && strstr(r->err.message, "7 of 8 blocks wait"));
    CU_ASSERT(launch(r, 265, 1024) == KS_FAULT_REFUSED && strstr(r->err.message, "264 can run"));
    r->step.cooperative = false;
    memcpy(r->step.cluster, (uint32_t[]){2, 1, 1}, sizeof r->step.cluster);
    CU_ASSERT(launch(r, 3, 1) == KS_FAULT_REFUSED && strstr(r->err.message, "must divide"));
    mode = 1;
    CU_ASSERT(launch(r, 2, 1) == KS_FAULT_KERNEL && strstr(r->err.message, "no rank 2"));
    mode = 2; /* the second block reads from one that has ended */
    CU_ASSERT(!launch(r, 2, 1) && r->out[0] == 5 && r->out[1] == -1);
    finish(r);
}

const ks_test ks_tests[] = {
    KS_TEST(every_thread_runs_once_with_its_own_indices),
    KS_TEST(barriers_and_shared_memory_work_in_every_spelling),
    KS_TEST(warp_functions_and_atomics_follow_the_programming_guide),
    KS_TEST(numbers_round_and_convert_as_on_a_gpu),
    KS_TEST(library_headers_are_found),
    KS_TEST(templates_symbols_and_arguments_survive_short_macros),
    KS_TEST(headers_and_options_apply_and_stay_in_scratch),
    KS_TEST(what_cannot_be_built_is_explained_at_the_users_line),
    KS_TEST(a_missing_compiler_is_named),
    KS_TEST(faults_that_a_gpu_would_meet_are_reported),
    KS_TEST(a_write_outside_an_array_kills_the_process),
    KS_TEST(samples_restore_and_repeats_do_not),
    KS_TEST(steps_run_different_kernels_and_take_the_largest_struct),
    KS_TEST(what_the_kernel_does_not_need_may_hold_anything),
    KS_TEST(blocks_of_a_cluster_or_a_cooperative_grid_wait_for_each_other),
    KS_TEST(mistakes_between_blocks_are_reported),
    {0},
};
