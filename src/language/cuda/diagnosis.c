#include "language/cuda/diagnosis.h"

#include "cxx/tokens.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool has_any(const char *text, const char *const *marks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(text, marks[i]))
            return true;
    return false;
}

/* An indented line quotes the source, which may hold any words. */
static bool is_error(const char *line)
{
    static const char *const marks[] = {": error",
                                        "; error",
                                        "; fatal",
                                        "catastrophic error",
                                        ": fatal error",
                                        "ptxas error",
                                        "ptxas fatal",
                                        "nvcc fatal",
                                        "nvcc error",
                                        "nvlink error",
                                        "nvlink fatal",
                                        "undefined reference",
                                        ": cannot find -l",
                                        "multiple definition",
                                        "Command-line error",
                                        "internal compiler error"};
    return !isspace((unsigned char)line[0]) && !strstr(line, "): warning") &&
           !strstr(line, ": warning: ") && has_any(line, marks, KS_COUNT(marks));
}

/* Gives each error line in turn, cut off in place; then NULL. */
static const char *next_error(char **lines)
{
    const char *line = strsep(lines, "\n");
    while (line && !is_error(line))
        line = strsep(lines, "\n");
    return line;
}

bool ks_log_has_reason(const char *log)
{
    char *copy = ks_strdup(log);
    char *lines = copy;
    bool has = next_error(&lines) != NULL;
    free(copy);
    return has;
}

void ks_state_reason(ks_buf *log, const char *otherwise)
{
    char *copy = ks_strdup(ks_buf_text(log));
    char *lines = copy;
    const char *reason = next_error(&lines);
    if (reason != copy) {
        ks_buf whole = {0};
        /* A line of ptxas has no context to stay with, so it moves. */
        const char *text = ks_buf_text(log);
        bool moves = reason && strncmp(reason, "ptxas", strlen("ptxas")) == 0;
        size_t at = moves ? (size_t)(reason - copy) : 0;
        const char *rest = moves ? text + at + strlen(reason) : text;
        ks_buf_printf(&whole, "%s\n%.*s%s", reason ? reason : otherwise, (int)at, text,
                      rest + (moves && *rest));
        ks_buf_free(log);
        *log = whole;
    }
    free(copy);
}

static char *quoted_after(const char *text, const char *opening)
{
    const char *found = strstr(text, opening);
    const char *start = found ? found + strlen(opening) : NULL;
    return start ? ks_copy(start, strcspn(start, "\"\n")) : NULL;
}

/* nvcc includes the runtime's header in every source, and with it much of the C library. */
static bool is_declared_by_nvcc(const char *name)
{
    static const char *const starts[] = {
        "cuda",    "CU",    "FLT_",   "DBL_",  "INT_",   "UINT_", "LONG_",    "ULONG_",    "LLONG_",
        "ULLONG_", "SHRT_", "USHRT_", "CHAR_", "UCHAR_", "M_",    "HUGE_VAL", "__builtin_"};
    for (size_t i = 0; i < KS_COUNT(starts); i++)
        if (strncmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    return ks_word_among(name, "uint ushort ulong u_char u_int ssize_t off_t int8_t int16_t "
                               "int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t "
                               "uintptr_t INFINITY NAN RAND_MAX FILE stderr stdout std offsetof");
}

static bool lacks_what_nvcc_has(const char *error)
{
    static const char *const marks[] = {"in JIT mode",
                                        "cannot open source file",
                                        "could not open source file",
                                        "unrecognized option",
                                        "namespace \"std\" has no member",
                                        "device-side kernel launch",
                                        "more than one instance of overloaded function",
                                        "NVRTC",
                                        "nvcc"};
    if (has_any(error, marks, KS_COUNT(marks)))
        return true;
    char *name = strstr(error, "\" is undefined") ? quoted_after(error, "identifier \"") : NULL;
    bool lacks = name && is_declared_by_nvcc(name);
    free(name);
    return lacks;
}

bool ks_log_asks_for_nvcc(const char *log)
{
    char *copy = ks_strdup(log);
    char *lines = copy;
    bool asks = false;
    /* What precedes "error" is a file's name. */
    for (const char *line; !asks && (line = next_error(&lines));)
        asks = strstr(line, "error") && lacks_what_nvcc_has(strstr(line, "error"));
    free(copy);
    return asks;
}

bool ks_log_asks_for_own_arch(const char *log)
{
    static const char *const marks[] = {"not supported on .target", "_is_not_supported_before_SM_",
                                        "_is_only_supported_on_SM_",
                                        "cannot be compiled for architecture"};
    return has_any(log, marks, KS_COUNT(marks));
}

bool ks_log_blames_machine(const char *log)
{
    static const char *const marks[] = {
        "No space left",  "quota exceeded",      "No such file",
        "nvcc fatal",     "nvcc error",          "collect2:",
        "Killed",         "out of memory",       "Cannot allocate",
        "Could not open", "error while writing", "internal compiler error"};
    return !ks_log_has_reason(log) || has_any(log, marks, KS_COUNT(marks));
}

char *ks_log_missing_header(const char *log)
{
    return quoted_after(log, " open source file \"");
}
