#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void ks_error_set(ks_error *err, ks_code code, const char *format, ...)
{
    ks_error fresh = {.code = code}; /* the arguments may point into err */
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    *err = fresh;
}

void ks_error_prefix(ks_error *err, const char *format, ...)
{
    char prefix[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(prefix, sizeof prefix, format, args);
    va_end(args);
    ks_error_set(err, err->code, "%s: %s", prefix, err->message);
}

void ks_error_append(ks_error *err, const char *format, ...)
{
    size_t used = strlen(err->message);
    va_list args;
    va_start(args, format);
    vsnprintf(err->message + used, sizeof err->message - used, format, args);
    va_end(args);
}
