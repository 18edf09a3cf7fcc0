/* A command: one file, cmd_NAME.c, and one row in commands.c. Parsing and --help read it. */
#ifndef KS_CLI_COMMAND_H
#define KS_CLI_COMMAND_H

#include "job_file/words.h"

#include <stdint.h>
#include <stdio.h>

typedef struct {
    const char *name;  /* without dashes; NULL ends a list */
    char letter;       /* or 0 */
    const char *value; /* "FILE", "text|json"; NULL for a flag. With a | only those are taken. */
    const char *help;
} ks_option;

typedef struct ks_args ks_args;

typedef struct {
    const char *name;
    const char *operands; /* "JOB", "FILE..." or "": how many it takes follows from this */
    const char *summary;
    const ks_option *options; /* never NULL */
    const char *notes;        /* more for --help, or NULL */
    /* On failure main prints err, unless its message is empty, and exits with its code. */
    bool (*run)(const ks_args *args, ks_error *err);
} ks_command;

struct ks_args {
    const ks_command *command;
    const char *line; /* the whole command line, quoted for a shell */
    ks_texts operands;
    ks_texts names, *given; /* of each option; read them with the functions below */
    ks_arena *arena;        /* for whatever must last as long as the command */
};

/* argv[0] is the program and argv[1] the command. */
bool ks_command_run(const ks_command *command, int argc, char **argv, ks_error *err);
void ks_command_help(FILE *out, const ks_command *command);

bool ks_args_has(const ks_args *args, const char *name);
const char *ks_args_text(const ks_args *args, const char *name, const char *fallback); /* last */
const char *const *ks_args_all(const ks_args *args, const char *name, size_t *count);

/* These leave *value alone when the option is not given. */
bool ks_args_integer(const ks_args *args, const char *name, int64_t least, int64_t most,
                     uint64_t *value, ks_error *err);
bool ks_args_number(const ks_args *args, const char *name, double least, double most, double *value,
                    ks_error *err);

/* Prints "ksweep: warning: ..." on standard error. */
void ks_warn(const char *format, ...) KS_PRINTF(1);

#endif
