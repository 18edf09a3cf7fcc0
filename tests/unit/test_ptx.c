#include "language/ptx_facts.h"
#include "unit.h"

#include <string.h>

static const char PTX[] =
    "// .entry decoy(.param .u8 x)\n"
    ".file 1 \"/odd/*/(path.cu\"\n"
    ".const .align 4 .b8 _ZN6filter7weightsE[36] = {0, 1};\n"
    ".const .align 4 .b8 _ZN5scale5otherE[8];\n"
    ".global .align 8 .f64 scale;\n"
    ".global .attribute(.managed) .align 4 .u32 counter;\n"
    ".global .v4 .f32 table[2][0x10];\n"
    ".visible .entry empty() { ret; }\n"
    ".visible .entry _Z3add6float4(.param .align 16 .b8 p0[16]) { .const .u32 inner; }\n"
    ".visible .entry _ZN2ns3mulIfEEvPT_(/* ( */ .param .u64 .ptr .global .align 16 p0,\n"
    "    .param .u8 p1, .param .f32 p2)\n"
    ".maxntid 64, 1, 1 { ld.global.f32 %f, [%rd]; }\n";

static bool finds(const char *ptx, const char *kernel, const char *entry)
{
    ks_buf found = {0};
    bool right = ks_ptx_find_entry(ptx, kernel, true, &found) == (entry[0] != '\0') &&
                 strcmp(ks_buf_text(&found), entry) == 0;
    ks_buf_free(&found);
    return right;
}

static void entries_are_found_by_their_cpp_names(void)
{
    CU_ASSERT(finds(PTX, "empty", "empty"));
    CU_ASSERT(finds(PTX, "add", "_Z3add6float4"));
    CU_ASSERT(finds(PTX, "mul", "_ZN2ns3mulIfEEvPT_"));
    CU_ASSERT(finds(PTX, "ns::mul", "_ZN2ns3mulIfEEvPT_"));
    CU_ASSERT(finds(PTX, "ns", "") && finds(PTX, "float4", "") && finds(PTX, "decoy", ""));
    CU_ASSERT(finds(".entry only() {}", "other", "only"));
}

static void parameters_have_their_sizes(void)
{
    ks_arena arena = {0};
    ks_compiled_entry a = {.mangled = "_ZN2ns3mulIfEEvPT_"};
    CU_ASSERT(ks_ptx_read_entry(PTX, &arena, &a) && a.param_count == 3 && a.param_bytes[0] == 8 &&
              a.param_bytes[1] == 1 && a.param_bytes[2] == 4);
    a.mangled = "_Z3add6float4";
    CU_ASSERT(ks_ptx_read_entry(PTX, &arena, &a) && a.param_count == 1 && a.param_bytes[0] == 16);
    a.mangled = "empty";
    CU_ASSERT(ks_ptx_read_entry(PTX, &arena, &a) && a.param_count == 0);
    a.mangled = "decoy";
    CU_ASSERT(!ks_ptx_read_entry(PTX, &arena, &a));
    ks_arena_free(&arena);
}

static void symbols_have_their_names_and_sizes(void)
{
    static const struct {
        const char *name, *mangled;
        uint64_t bytes;
    } cases[] = {{"weights", "_ZN6filter7weightsE", 36},
                 {"filter::weights", "_ZN6filter7weightsE", 36},
                 {"scale", "scale", 8},
                 {"counter", "counter", 4},
                 {"table", "table", 512},
                 {"other::weights", "", 0},
                 {"inner", "", 0},
                 {"p0", "", 0}};
    ks_arena arena = {0};
    for (size_t i = 0; i < KS_COUNT(cases); i++) {
        ks_symbol_place place = ks_ptx_find_symbol(PTX, cases[i].name, &arena);
        CU_ASSERT_STRING_EQUAL(place.mangled, cases[i].mangled);
        CU_ASSERT_EQUAL(place.bytes, cases[i].bytes);
    }
    ks_arena_free(&arena);
}

static void cut_ptx_never_gives_more_than_the_whole(void)
{
    ks_arena arena = {0};
    for (size_t size = 0; size < sizeof PTX; size++) {
        const char *cut = ks_arena_copy(&arena, PTX, size);
        ks_compiled_entry a = {.mangled = "_ZN2ns3mulIfEEvPT_"};
        CU_ASSERT(!ks_ptx_read_entry(cut, &arena, &a) || a.param_count <= 3);
        CU_ASSERT(ks_ptx_find_symbol(cut, "counter", &arena).bytes <= 4);
    }
    ks_arena_free(&arena);
}

static void the_report_of_the_right_kernel_is_read(void)
{
    ks_arena arena = {0};
    ks_artifact a = ks_artifact_bare(KS_STATUS_COMPILED, "");
    ks_compiled_entry k = {.mangled = "k"};
    ks_ptx_read_report("k.cu(3): warning: unused\n"
                       "ptxas info    : Function properties for k\n"
                       "ptxas         .     24 bytes stack frame, 8 bytes spill stores, "
                       "12 bytes spill loads\n"
                       "ptxas info    : Used 40 registers, used 1 barriers, 512 bytes smem\n"
                       "ptxas info    : Function properties for k2\n"
                       "    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
                       "ptxas info    : Used 9 registers\n",
                       &k, 1, false, &arena, &a);
    CU_ASSERT(k.static_shared_bytes == 512);
    CU_ASSERT(a.registers == 40 && a.static_shared_bytes == 512 && a.local_bytes == 24);
    CU_ASSERT(a.spill_store_bytes == 8 && a.spill_load_bytes == 12);
    CU_ASSERT_STRING_EQUAL(a.log, "k.cu(3): warning: unused");
    ks_arena_free(&arena);
}

const ks_test ks_tests[] = {
    KS_TEST(entries_are_found_by_their_cpp_names),
    KS_TEST(parameters_have_their_sizes),
    KS_TEST(symbols_have_their_names_and_sizes),
    KS_TEST(cut_ptx_never_gives_more_than_the_whole),
    KS_TEST(the_report_of_the_right_kernel_is_read),
    {0},
};
