#include "cli/command.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/suggest.h"
#include "cli/display.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { OPERAND = 1, FIRST_WITHOUT_LETTER = 256 }; /* codes from getopt_long */

typedef struct {
    const char **items;
    size_t count;
} word_list;

struct ks_args {
    ks_arena arena;
    const ks_command *command;
    word_list operands;
    word_list *given; /* for each option */
    const char **names;
    size_t option_count;
    ks_buf line;
};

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

static bool is_choice(const char *choices, const char *word)
{
    for (const char *at = choices; *at; at += *at == '|') {
        size_t length = strcspn(at, "|");
        if (length == strlen(word) && strncmp(at, word, length) == 0)
            return true;
        at += length;
    }
    return false;
}

static bool refuse_option(ks_args *args, const char *word, ks_error *err)
{
    const char *name =
        word[1] == '-' ? ks_arena_copy(&args->arena, word + 2, strcspn(word + 2, "=")) : word + 1;
    const char *nearest = ks_nearest_name(name, args->names, args->option_count);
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
    if (word[1] == '-' && strcspn(word + 2, "=") != strlen(option->name))
        return refuse_option(args, word, err);
    if (!option->value && value)
        return ks_fail(err, KS_BAD_INPUT, "--%s takes no value", option->name);
    if (option->value && (!value || !value[0]))
        return ks_fail(err, KS_BAD_INPUT, "--%s needs a value: %s", option->name, option->value);
    if (option->value && strchr(option->value, '|') && !is_choice(option->value, value))
        return ks_fail(err, KS_BAD_INPUT, "--%s takes %s, not '%s'", option->name, option->value,
                       value);
    word_list *given = &args->given[index];
    given->items[given->count++] = value ? value : "";
    return true;
}

/* A flag is declared with an optional value, so that -qx is an error about -q, and each call of
 * getopt_long starts at a new word. */
static struct option *declare_options(ks_args *args, const char **letters)
{
    struct option *table = ks_arena_alloc(&args->arena, args->option_count + 1, sizeof *table);
    *letters = "-:"; /* operands come in order, even under POSIXLY_CORRECT; nothing is printed */
    for (size_t i = 0; i < args->option_count; i++) {
        const ks_option *option = &args->command->options[i];
        table[i] =
            (struct option){option->name, option->value ? required_argument : optional_argument,
                            NULL, option->letter ? option->letter : FIRST_WITHOUT_LETTER + (int)i};
        if (option->letter)
            *letters = ks_arena_format(&args->arena, "%s%c%s", *letters, option->letter,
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
        while (table[i].name && table[i].val != (code == ':' ? optopt : code))
            i++;
        if (code == OPERAND)
            args->operands.items[args->operands.count++] = optarg;
        else if (!table[i].name)
            return refuse_option(args, argv[at], err);
        else if (!take_option(args, i, argv[at], code == ':' ? NULL : optarg, err))
            return false;
    }
    while (optind < argc)
        args->operands.items[args->operands.count++] = argv[optind++];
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

static ks_args *create_args(const ks_command *command, size_t word_count)
{
    ks_args *args = ks_alloc(1, sizeof *args);
    args->command = command;
    while (command->options && command->options[args->option_count].name)
        args->option_count++;
    args->given = ks_arena_alloc(&args->arena, args->option_count, sizeof *args->given);
    args->names = ks_arena_alloc(&args->arena, args->option_count, sizeof *args->names);
    for (size_t i = 0; i < args->option_count; i++) {
        args->given[i].items = ks_arena_alloc(&args->arena, word_count, sizeof(char *));
        args->names[i] = command->options[i].name;
    }
    args->operands.items = ks_arena_alloc(&args->arena, word_count, sizeof(char *));
    return args;
}

ks_args *ks_args_parse(const ks_command *command, int argc, char **argv, ks_error *err)
{
    ks_args *args = create_args(command, (size_t)argc);
    for (int i = 0; i < argc; i++)
        add_quoted(&args->line, argv[i]);
    if (take_words(args, argc - 1, argv + 1, err) && check_operands(args, err))
        return args;
    ks_error_append(err, "\nSee 'ksweep %s --help'.", command->name);
    ks_args_destroy(args);
    return NULL;
}

void ks_args_destroy(ks_args *args)
{
    if (!args)
        return;
    ks_arena_free(&args->arena);
    ks_buf_free(&args->line);
    free(args);
}

void ks_command_help(FILE *out, const ks_command *command)
{
    enum { HELP_COLUMN = 28 };
    fprintf(out, "Usage: ksweep %s%s%s [OPTIONS]\n\n%s\n\nOptions:\n", command->name,
            command->operands[0] ? " " : "", command->operands, command->summary);
    for (const ks_option *option = command->options; option && option->name; option++) {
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

const char *const *ks_args_operands(const ks_args *args, size_t *count)
{
    if (count)
        *count = args->operands.count;
    return args->operands.items;
}

const char *ks_args_line(const ks_args *args)
{
    return ks_buf_text(&args->line);
}

const char *const *ks_args_all(const ks_args *args, const char *name, size_t *count)
{
    size_t i = ks_name_index(name, args->names, args->option_count);
    word_list given = i < args->option_count ? args->given[i] : (word_list){0};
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
                     int64_t *value, ks_error *err)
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
    *value = number;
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
