/* Writes the man page or the bash completion from the tables that --help reads.
 *
 *     ksweep_manual TEMPLATE OUTPUT
 *
 * It copies the template, replacing the lines @TITLE@, @MAN@ and @BASH@. */
#include "cli/commands.h"
#include "config.h"

#include <stdlib.h>
#include <string.h>

static void put_roff(FILE *out, const char *text)
{
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == '\n') && (*at == '.' || *at == '\''))
            fputs("\\&", out);
        if (*at == '\\' || *at == '-')
            fputs(*at == '-' ? "\\-" : "\\e", out);
        else
            fputc(*at, out);
    }
}

static void put_man_option(FILE *out, const ks_option *option)
{
    fputs(".TP\n\\fB", out);
    if (option->letter)
        fprintf(out, "\\-%c, ", option->letter);
    fputs("\\-\\-", out);
    put_roff(out, option->name);
    fputs(option->value ? " \\fI" : "", out);
    put_roff(out, option->value ? option->value : "");
    fputs("\\fR\n", out);
    put_roff(out, option->help);
    fputc('\n', out);
}

static void put_man(FILE *out, const ks_command *command)
{
    fprintf(out, ".SS \"ksweep %s %s\"\n", command->name, command->operands);
    put_roff(out, command->summary);
    fputc('\n', out);
    for (const ks_option *option = command->options; option && option->name; option++)
        put_man_option(out, option);
    if (command->notes) {
        fputs(".PP\n.nf\n", out);
        put_roff(out, command->notes);
        fputs("\n.fi\n", out);
    }
}

static void put_bash(FILE *out, const ks_command *command)
{
    fprintf(out, "        '%s -' '%s'\n", command->name, command->operands);
    for (const ks_option *option = command->options; option && option->name; option++) {
        const char *value = option->value ? option->value : "";
        fprintf(out, "        '%s --%s' '%s'\n", command->name, option->name, value);
        if (option->letter)
            fprintf(out, "        '%s -%c' '%s'\n", command->name, option->letter, value);
    }
}

static void put_line(FILE *out, const char *line)
{
    bool is_man = strcmp(line, "@MAN@\n") == 0;
    if (is_man || strcmp(line, "@BASH@\n") == 0) {
        for (const ks_command *const *command = ks_commands;
             command < ks_commands + ks_command_count; command++)
            (is_man ? put_man : put_bash)(out, *command);
    } else if (strcmp(line, "@TITLE@\n") == 0) {
        fputs(".TH KSWEEP 1 \"\" \"ksweep " KS_VERSION "\"\n", out);
    } else {
        fputs(line, out);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: ksweep_manual TEMPLATE OUTPUT\n", stderr);
        return EXIT_FAILURE;
    }
    FILE *in = fopen(argv[1], "re");
    FILE *out = in ? fopen(argv[2], "we") : NULL;
    for (char line[512]; out && fgets(line, sizeof line, in);)
        put_line(out, line);
    bool ok = out && fclose(out) == 0;
    if (!ok)
        perror(argv[in ? 2 : 1]);
    if (in)
        fclose(in);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
