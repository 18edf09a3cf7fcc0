/* Errors that say where, what and how to mend it. Only cli/ prints them. */
#ifndef KS_BASE_ERROR_H
#define KS_BASE_ERROR_H

#include <stdbool.h>

#define KS_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define KS_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Each code is also the program's exit status. */
typedef enum {
    KS_OK = 0,
    KS_FAILED = 1,    /* the machine let us down, or no variant succeeded */
    KS_BAD_INPUT = 2, /* bad usage, a bad job or file, or a refused resume */
    KS_STOPPED = 3,   /* stopped by a signal, and resumable */
} ks_code;

typedef struct {
    ks_code code;
    char message[2048];
} ks_error;

void ks_error_set(ks_error *err, ks_code code, const char *format, ...) KS_PRINTF(3);

/* Puts "TEXT: " before the message, typically a file and line. */
void ks_error_prefix(ks_error *err, const char *format, ...) KS_PRINTF(2);

/* Adds text to the end of the message. */
void ks_error_append(ks_error *err, const char *format, ...) KS_PRINTF(2);

/* Fills err and is false: `return ks_fail(err, ...)`. A macro, so that analysers see the value. */
#define ks_fail(...) (ks_error_set(__VA_ARGS__), false)

#endif
