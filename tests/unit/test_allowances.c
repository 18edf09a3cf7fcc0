/* The limits of control groups, and how ranks share them. */
#include "base/file.h"
#include "cluster/cores.h"
#include "process/scratch.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *path, *text;
} file;

static ks_allowances allowances_of(const file *files)
{
    ks_error err;
    char *root = ks_scratch_make(&err);
    for (const file *f = files; f->path; f++) {
        char *path = ks_path_join(root, f->path);
        char *folder = ks_path_folder(path);
        CU_ASSERT(ks_make_folders(folder, &err) &&
                  ks_file_write(path, (ks_bytes){f->text, strlen(f->text)}, &err));
        free(folder);
        free(path);
    }
    char *list = ks_path_join(root, "list");
    ks_allowances found = {0};
    ks_allowances_of_groups(list, root, &found);
    ks_remove_tree(root);
    free(list);
    free(root);
    return found;
}

static bool is(const ks_allowances *found, size_t index, ks_allowance_kind kind, double amount)
{
    return found->items[index].kind == kind && found->items[index].amount == amount;
}

static void version_2_gives_the_limits_of_all_ancestors(void)
{
    ks_allowances found = allowances_of((file[]){{"list", "0::/slurm/job_7/step_0/task_1\n"},
                                                 {"slurm/job_7/step_0/task_1/memory.max", "max\n"},
                                                 {"slurm/job_7/step_0/cpu.max", "max 100000\n"},
                                                 {"slurm/job_7/step_0/memory.max", "4194304\n"},
                                                 {"slurm/job_7/step_0/memory.high", "3145728\n"},
                                                 {"slurm/job_7/memory.max", "8388608\n"},
                                                 {"slurm/job_8/memory.max", "1048576\n"},
                                                 {"slurm/cpu.max", "250000 100000\n"},
                                                 {"pids.max", "300\n"},
                                                 {0}});
    CU_ASSERT(found.count == 4 && found.items[0].group != found.items[1].group);
    CU_ASSERT(is(&found, 0, KS_ALLOWS_MEMORY_MB, 3) && is(&found, 1, KS_ALLOWS_MEMORY_MB, 8));
    CU_ASSERT(is(&found, 2, KS_ALLOWS_CORES, 2.5) && is(&found, 3, KS_ALLOWS_PROCESSES, 300));
}

static void version_1_is_read_also_where_a_container_sees_its_group_as_the_root(void)
{
    ks_allowances found = allowances_of(
        (file[]){{"list", "5:cpu,cpuacct:/docker/ab\n4:memory:/job/step\n1:name=systemd:/\n0::/\n"},
                 {"cpu,cpuacct/cpu.cfs_quota_us", "150000\n"},
                 {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
                 {"cpu,cpuacct/docker/cpu.cfs_quota_us", "-1\n"},
                 {"cpu,cpuacct/docker/cpu.cfs_period_us", "100000\n"},
                 {"memory/job/step/memory.limit_in_bytes", "9223372036854771712\n"},
                 {"memory/job/memory.limit_in_bytes", "2097152\n"},
                 {0}});
    CU_ASSERT_EQUAL(found.count, 2);
    CU_ASSERT(is(&found, 0, KS_ALLOWS_CORES, 1.5) && is(&found, 1, KS_ALLOWS_MEMORY_MB, 2));
    CU_ASSERT_EQUAL(allowances_of((file[]){{0}}).count, 0);
}

static void ranks_share_a_limit_only_with_those_that_are_under_it(void)
{
    const ks_allowance job = {KS_ALLOWS_MEMORY_MB, 4096, 1};
    ks_place places[] = {
        {"a", .allowances = {{job}, 1}},
        {"a", .allowances = {{{KS_ALLOWS_MEMORY_MB, 600, 2}, job}, 2}},
        {"a", .allowances = {{{KS_ALLOWS_PROCESSES, 32, 1}}, 1}},
        {"b", .allowances = {{job}, 1}},
    };
    for (size_t rank = 0; rank < 4; rank++)
        for (size_t core = 0; core < 8; core++)
            CPU_SET(8 * rank + core, &places[rank].wide);
    ks_rank_share shares[4];
    ks_cores_divide(places, 4, shares);
    CU_ASSERT(shares[0].memory_mb == 2048 && shares[0].compilers == 4 && shares[0].cores == 8);
    CU_ASSERT(shares[1].memory_mb == 600 && shares[1].compilers == 1 && !shares[1].lacks_processes);
    CU_ASSERT(shares[2].memory_mb == 0 && shares[2].compilers == 2 && shares[2].lacks_processes);
    CU_ASSERT(shares[3].memory_mb == 4096 && shares[3].compilers == 8);
}

const ks_test ks_tests[] = {
    KS_TEST(version_2_gives_the_limits_of_all_ancestors),
    KS_TEST(version_1_is_read_also_where_a_container_sees_its_group_as_the_root),
    KS_TEST(ranks_share_a_limit_only_with_those_that_are_under_it),
    {0},
};
