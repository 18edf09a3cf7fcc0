#include "base/observer.h"

#include <stdarg.h>
#include <stdio.h>

void ks_notify(const ks_observer *observer, ks_tone tone, const char *format, ...)
{
    char text[8192];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    observer->say(observer->context, tone, text);
}
