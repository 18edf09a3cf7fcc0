#include "cluster/launcher.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/suggest.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ANCESTORS = 16, MAX_PROC_BYTES = 1 << 20 };

/* Empty when there is no such file. */
static ks_buf read_proc(pid_t pid, const char *name)
{
    char *path = ks_format("/proc/%d/%s", (int)pid, name);
    ks_buf text = {0};
    ks_error gone;
    ks_file_read(path, MAX_PROC_BYTES, &text, &gone);
    ks_buf_add_text(&text, "");
    free(path);
    return text;
}

pid_t ks_launcher_find(pid_t *child)
{
    static const char *const names[] = {"mpirun",  "mpiexec", "orterun", "orted",
                                        "prterun", "prted",   "prte"};
    *child = getpid();
    pid_t pid = getenv("OMPI_COMM_WORLD_SIZE") ? getppid() : 0;
    for (int i = 0; i < MAX_ANCESTORS && pid >= 1; i++) {
        ks_buf status = read_proc(pid, "stat"); /* 12 (name) S 11 ... */
        char *name = strchr(status.data, '(');
        const char *rest = strrchr(status.data, ')');
        pid_t parent = rest && strlen(rest) > 4 ? (pid_t)strtol(rest + 4, NULL, 10) : 0;
        if (name)
            name[strcspn(name, ".)")] = '\0';
        bool found = name && ks_name_index(name + 1, names, KS_COUNT(names)) < KS_COUNT(names);
        ks_buf_free(&status);
        if (found)
            return pid;
        *child = pid;
        pid = parent;
    }
    return 0;
}

char *ks_launcher_program(void)
{
    pid_t child = 0;
    char *link = ks_format("/proc/%d/exe", (int)ks_launcher_find(&child));
    char *program = realpath(link, NULL);
    free(link);
    return program;
}

static bool asks_for_binding(const char *word)
{
    static const char *const marks[] = {"bind-to",     "cpu-set",     "cpu-list",  "cpus-per-",
                                        "rankfile",    ":pe=",        ":pe-list=", "binding_policy",
                                        "cpu_set",     "cpu_list",    "cpus_per_", "taskset",
                                        "physcpubind", "cpunodebind", "hwloc-bind"};
    for (size_t i = 0; i < KS_COUNT(marks); i++)
        if (strcasestr(word, marks[i]))
            return true;
    return strcmp(word, "-rf") == 0 || strcmp(word, "--rf") == 0;
}

/* Open MPI 4 passes its options on in the environment; Open MPI 5 keeps them to itself. */
bool ks_launcher_was_told_to_bind(pid_t launcher)
{
    bool chose = false;
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "OMPI_MCA_", 9) == 0 || strncmp(*entry, "PRTE_MCA_", 9) == 0)
            chose = chose || asks_for_binding(*entry);
    ks_buf words = read_proc(launcher, "cmdline");
    for (const char *word = words.data; word < words.data + words.size; word += strlen(word) + 1) {
        if (strcmp(ks_path_name(word), "ksweep") == 0)
            break;
        chose = chose || asks_for_binding(word);
    }
    ks_buf_free(&words);
    return chose;
}

bool ks_launcher_has_terminal(void)
{
    pid_t child = 0;
    char *path = ks_format("/proc/%d/fd/2", (int)ks_launcher_find(&child));
    char target[64] = "";
    bool found = readlink(path, target, sizeof target - 1) > 0;
    free(path);
    return found && (strncmp(target, "/dev/pts/", 9) == 0 || strncmp(target, "/dev/tty", 8) == 0);
}
