#include "cli/command.h"

#include "base/suggest.h"
#include "cli/display.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { OPERAND = 1, FIRST_WITHOUT_LETTER = 256 }; /* codes from getopt_long */

static void add_quoted(ks_buf *line, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=/.,:%@";
    ks_buf_add_text(line, line->size ? " " : "");
    if (word[0] && !word[strspn(word, plain)]) {
        ks_buf_add_text(line, word);
        return;
    }
    ks_buf_add_text(line, "'");
    for (; *word; word++)
        if (*word == '\'')
            ks_buf_add_text(line, "'\\''");
        else
            ks_buf_add(line, word, 1);
    ks_buf_add_text(line, "'");
}

static bool is_choice(ks_arena *arena, const char *choices, const char *word)
{
    return !strchr(word, '|') &&
           strstr(ks_arena_format(arena, "|%s|", choices), ks_arena_format(arena, "|%s|", word));
}

static bool refuse_option(ks_args *args, const char *word, ks_error *err)
{
    const char *name =
        word[1] == '-' ? ks_arena_copy(args->arena, word + 2, strcspn(word + 2, "=")) : word + 1;
    const char *nearest = ks_nearest_name(name, args->names.items, args->names.count);
    ks_error_set(err, KS_BAD_INPUT, "%s has no option '%s'", args->command->name, word);
    if (nearest)
        ks_error_append(err, "; did you mean '--%s'?", nearest);
    return false;
}

static bool take_option(ks_args *args, size_t index, const char *word, const char *value,
                        ks_error *err)
{
    const ks_option *option = &args->command->options[index];
    /* getopt_long takes abbreviations, each of which a later option could make ambiguous. */
    if (word[1] == '-' && strcspn(word + 2, "=") != strlen(args->names.items[index]))
        return refuse_option(args, word, err);
    if (!option->value && value)
        return ks_fail(err, KS_BAD_INPUT, "--%s takes no value", option->name);
    if (option->value && (!value || !value[0]))
        return ks_fail(err, KS_BAD_INPUT, "--%s needs a value: %s", option->name, option->value);
    if (option->value && strchr(option->value, '|') &&
        !is_choice(args->arena, option->value, value))
        return ks_fail(err, KS_BAD_INPUT, "--%s takes %s, not '%s'", option->name, option->value,
                       value);
    ks_texts_add(args->arena, &args->given[index], value ? value : "");
    return true;
}

/* A flag is declared with an optional value, so that -qx is an error about -q, and each call of
 * getopt_long starts at a new word. */
static struct option *declare_options(ks_args *args, const char **letters)
{
    struct option *table = ks_arena_alloc(args->arena, args->names.count + 1, sizeof *table);
    *letters = "-:"; /* operands come in order, even under POSIXLY_CORRECT; nothing is printed */
    for (size_t i = 0; i < args->names.count; i++) {
        const ks_option *option = &args->command->options[i];
        table[i] =
            (struct option){option->name, option->value ? required_argument : optional_argument,
                            NULL, option->letter ? option->letter : FIRST_WITHOUT_LETTER + (int)i};
        if (option->letter)
            *letters = ks_arena_format(args->arena, "%s%c%s", *letters, option->letter,
                                       option->value ? ":" : "::");
    }
    return table;
}

static bool take_words(ks_args *args, int argc, char **argv, ks_error *err)
{
    const char *letters = NULL;
    const struct option *table = declare_options(args, &letters);
    optind = 0; /* starts afresh */
    for (int at = 1, code; (code = getopt_long(argc, argv, letters, table, NULL)) != -1;
         at = optind) {
        size_t i = 0;
        while (i < args->names.count && table[i].val != (code == ':' ? optopt : code))
            i++;
        if (code == OPERAND)
            ks_texts_add(args->arena, &args->operands, optarg);
        else if (i == args->names.count)
            return refuse_option(args, argv[at], err);
        else if (!take_option(args, i, argv[at], code == ':' ? NULL : optarg, err))
            return false;
    }
    while (optind < argc)
        ks_texts_add(args->arena, &args->operands, argv[optind++]);
    return true;
}

static bool check_operands(const ks_args *args, ks_error *err)
{
    const ks_command *command = args->command;
    size_t least = command->operands[0] ? 1 : 0;
    if (args->operands.count < least)
        return ks_fail(err, KS_BAD_INPUT, "%s needs %s", command->name, command->operands);
    if (args->operands.count > least && !strstr(command->operands, "..."))
        return ks_fail(err, KS_BAD_INPUT, "%s does not expect '%s'", command->name,
                       args->operands.items[least]);
    return true;
}

bool ks_command_run(const ks_command *command, int argc, char **argv, ks_error *err)
{
    ks_arena arena = {0};
    ks_buf line = {0};
    for (int i = 0; i < argc; i++)
        add_quoted(&line, argv[i]);
    ks_args args = {.command = command, .line = line.data, .arena = &arena};
    for (const ks_option *option = command->options; option->name; option++)
        ks_texts_add(&arena, &args.names, option->name);
    args.given = ks_arena_alloc(&arena, args.names.count, sizeof *args.given);
    bool ok = take_words(&args, argc - 1, argv + 1, err) && check_operands(&args, err);
    if (!ok)
        ks_error_append(err, "\nSee 'ksweep %s --help'.", command->name);
    ok = ok && command->run(&args, err);
    ks_buf_free(&line);
    ks_arena_free(&arena);
    return ok;
}

void ks_command_help(FILE *out, const ks_command *command)
{
    enum { HELP_COLUMN = 28 };
    fprintf(out, "Usage: ksweep %s%s%s [OPTIONS]\n\n%s\n\nOptions:\n", command->name,
            command->operands[0] ? " " : "", command->operands, command->summary);
    for (const ks_option *option = command->options; option->name; option++) {
        int width =
            option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
        width += fprintf(out, "--%s", option->name);
        if (option->value)
            width += fprintf(out, " %s", option->value);
        if (width > HELP_COLUMN - 2) {
            fputc('\n', out);
            width = 0;
        }
        fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", option->help);
    }
    fprintf(out, "%-*s%s\n", HELP_COLUMN, "  -h, --help", "print this help");
    if (command->notes)
        fprintf(out, "\n%s\n", command->notes);
}

const char *const *ks_args_all(const ks_args *args, const char *name, size_t *count)
{
    size_t i = ks_name_index(name, args->names.items, args->names.count);
    ks_texts given = i < args->names.count ? args->given[i] : (ks_texts){0};
    *count = given.count;
    return given.items;
}

const char *ks_args_text(const ks_args *args, const char *name, const char *fallback)
{
    size_t count = 0;
    const char *const *values = ks_args_all(args, name, &count);
    return count ? values[count - 1] : fallback;
}

bool ks_args_has(const ks_args *args, const char *name)
{
    return ks_args_text(args, name, NULL) != NULL;
}

bool ks_args_integer(const ks_args *args, const char *name, int64_t least, int64_t most,
                     uint64_t *value, ks_error *err)
{
    const char *text = ks_args_text(args, name, NULL);
    if (!text)
        return true;
    char *end = NULL;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (*end || errno || number < least || number > most) {
        ks_error_set(err, KS_BAD_INPUT, "--%s takes a whole number from %" PRId64, name, least);
        if (most < INT64_MAX)
            ks_error_append(err, " to %" PRId64, most);
        ks_error_append(err, ", not '%s'", text);
        return false;
    }
    *value = (uint64_t)number;
    return true;
}

bool ks_args_number(const ks_args *args, const char *name, double least, double most, double *value,
                    ks_error *err)
{
    const char *text = ks_args_text(args, name, NULL);
    if (!text)
        return true;
    char *end = NULL;
    double number = strtod(text, &end);
    if (*end || !(number >= least && number <= most))
        return ks_fail(err, KS_BAD_INPUT, "--%s takes a number from %g to %g, not '%s'", name,
                       least, most, text);
    *value = number;
    return true;
}

void ks_warn(const char *format, ...)
{
    char text[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    ks_print_message("warning: ", text);
}
