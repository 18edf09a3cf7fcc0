#include "formats/record.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

const ks_status_words ks_record_statuses[KS_STATUS_COUNT] = {
    [KS_STATUS_OK] = {NULL, "correct"},
    [KS_STATUS_INVALID_LAUNCH] = {"InvalidConfig", "constraints"},
    [KS_STATUS_COMPILE_ERROR] = {"CompilationFailedConfig", "compile"},
    [KS_STATUS_COMPILE_TIMEOUT] = {"CompilationFailedConfig", "timeout"},
    [KS_STATUS_LAUNCH_ERROR] = {"RuntimeFailedConfig", "runtime"},
    [KS_STATUS_RUNTIME_ERROR] = {"RuntimeFailedConfig", "runtime"},
    [KS_STATUS_TIMEOUT] = {"RuntimeFailedConfig", "timeout"},
    [KS_STATUS_WRONG_RESULT] = {"RuntimeFailedConfig", "correctness"},
};

ks_status ks_record_status(const char *word)
{
    /* Where statuses share a word, the most general comes first. */
    static const ks_status order[] = {KS_STATUS_OK,
                                      KS_STATUS_INVALID_LAUNCH,
                                      KS_STATUS_COMPILE_ERROR,
                                      KS_STATUS_RUNTIME_ERROR,
                                      KS_STATUS_TIMEOUT,
                                      KS_STATUS_WRONG_RESULT};
    for (size_t i = 0; word && i < KS_COUNT(order); i++) {
        const ks_status_words *words = &ks_record_statuses[order[i]];
        if (strcmp(word, words->t4) == 0 ||
            (words->kernel_tuner && strcmp(word, words->kernel_tuner) == 0))
            return order[i];
    }
    return KS_STATUS_COUNT;
}

double ks_record_number(const json_t *value)
{
    if (json_is_number(value))
        return json_number_value(value);
    const char *text = json_string_value(value);
    if (!text || !*text)
        return NAN;
    char *end = NULL;
    double number = strtod(text, &end);
    return *end ? NAN : number;
}

double ks_timestamp_parse(const char *text)
{
    struct tm parts = {0};
    const char *at = text ? strptime(text, "%Y-%m-%d", &parts) : NULL;
    if (!at || !*at || !(at = strptime(at + 1, "%H:%M:%S", &parts)))
        return NAN;
    char *zone = NULL;
    double fraction = *at == '.' ? strtod(at, &zone) : 0;
    struct tm offset = {0};
    if (!strptime(zone ? zone : at, "%z", &offset))
        offset.tm_gmtoff = 0;
    return (double)(timegm(&parts) - offset.tm_gmtoff) + fraction;
}

void ks_timestamp_print(ks_buf *out, double seconds)
{
    long long microseconds = llround(seconds * 1e6);
    time_t whole = (time_t)(microseconds / 1000000);
    struct tm parts;
    char text[40];
    if (microseconds >= 0 && gmtime_r(&whole, &parts) &&
        strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts))
        ks_buf_printf(out, "%s.%06lld+00:00", text, microseconds % 1000000);
}
