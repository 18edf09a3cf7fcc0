#include "base/suggest.h"
#include "cli/commands.h"
#include "cli/display.h"
#include "compiler/child.h"
#include "compiler/split_child.h"
#include "config.h"
#include "process/standard_files.h"
#include "runner/child.h"
#include "runner/clock_keeper.h"
#include "runner/sanitized_child.h"

#include <errno.h>
#include <string.h>

/* A rank's children are this same program. */
static const struct {
    const char *role;
    int (*main)(int argc, char **argv);
} children[] = {
    {KS_COMPILER_ROLE, ks_compiler_main}, {KS_RUNNER_ROLE, ks_runner_main},
    {KS_CLOCKS_ROLE, ks_clocks_main},     {KS_SANITIZED_ROLE, ks_sanitized_main},
    {KS_SPLIT_ROLE, ks_split_main},
};

static void print_usage(FILE *out)
{
    fputs("Usage: ksweep COMMAND [OPTIONS]\n\n"
          "Compiles, checks and times every variant of a CUDA kernel, on one GPU or a cluster,\n"
          "and keeps source, PTX, parameters and timings in one HDF5 file.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < ks_command_count; i++)
        fprintf(out, "  %-9s %s\n", ks_commands[i]->name, ks_commands[i]->summary);
    fputs("\n'ksweep COMMAND --help' lists a command's options; 'ksweep --version' prints the "
          "version.\nExit status: 0 finished, 1 failed, 2 bad usage or input, 3 stopped and "
          "resumable.\n",
          out);
}

static const ks_command *find_command(const char *name, ks_error *err)
{
    const char *names[ks_command_count];
    for (size_t i = 0; i < ks_command_count; i++) {
        names[i] = ks_commands[i]->name;
        if (strcmp(name, names[i]) == 0)
            return ks_commands[i];
    }
    ks_error_set(err, KS_BAD_INPUT, "unknown command '%s'", name);
    ks_error_suggest(err, name, names, ks_command_count);
    return NULL;
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static bool dispatch(int argc, char **argv, ks_error *err)
{
    bool help = asks_for_help(argv[1]) || strcmp(argv[1], "help") == 0;
    if (help && argc == 2) {
        print_usage(stdout);
        return true;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("ksweep " KS_VERSION);
        return true;
    }
    const ks_command *command = find_command(argv[help ? 2 : 1], err);
    if (!command)
        return false;
    for (int i = 2; i < argc && strcmp(argv[i], "--") != 0; i++)
        help = help || asks_for_help(argv[i]);
    if (help) {
        ks_command_help(stdout, command);
        return true;
    }
    return ks_command_run(command, argc, argv, err);
}

int main(int argc, char **argv)
{
    ks_standard_files_reserve();
    if (argc < 2) {
        print_usage(stderr);
        return KS_BAD_INPUT;
    }
    for (size_t i = 0; i < KS_COUNT(children); i++)
        if (strcmp(argv[1], children[i].role) == 0)
            return children[i].main(argc - 2, argv + 2);
    ks_error err = {.code = KS_FAILED};
    bool ok = dispatch(argc, argv, &err);
    if (ok && (fflush(stdout) != 0 || ferror(stdout)))
        ok = ks_fail(&err, KS_FAILED, "cannot write to standard output: %s", strerror(errno));
    if (!ok && err.message[0])
        ks_print_message("", err.message);
    return ok ? KS_OK : (int)err.code;
}
