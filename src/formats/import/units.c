#include "formats/import/units.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* Kernel Tuner has written "mili". Micro has two signs in Unicode. */
static const struct {
    const char *symbol, *word;
    int exponent;
} prefixes[] = {
    {"", "", 0},        {"m", "milli", -3}, {"m", "mili", -3}, {"u", "micro", -6},
    {"µ", "micro", -6}, {"μ", "micro", -6}, {"n", "nano", -9}, {"k", "kilo", 3},
    {"M", "mega", 6},   {"G", "giga", 9},
};

static const struct {
    const char *name;
    ks_quantity quantity;
} bases[] = {
    {"s", KS_TIME},     {"sec", KS_TIME},     {"second", KS_TIME},   {"seconds", KS_TIME},
    {"J", KS_ENERGY},   {"joule", KS_ENERGY}, {"joules", KS_ENERGY}, {"W", KS_POWER},
    {"watt", KS_POWER}, {"watts", KS_POWER},  {"Hz", KS_FREQUENCY},  {"hertz", KS_FREQUENCY},
};

static bool is_spelt(const char *name, const char *prefix, const char *base)
{
    size_t length = strlen(prefix);
    return strncasecmp(name, prefix, length) == 0 && strcasecmp(name + length, base) == 0;
}

/* Case does not tell milli from mega, since no kernel takes megawatts or runs at millihertz. */
static bool is_plausible(ks_unit unit)
{
    return unit.quantity == KS_FREQUENCY ? unit.exponent >= 0 : unit.exponent <= 3;
}

ks_unit ks_unit_named(const char *name)
{
    for (size_t b = 0; name && *name && b < KS_COUNT(bases); b++) {
        for (size_t p = 0; p < KS_COUNT(prefixes); p++) {
            ks_unit unit = {bases[b].quantity, prefixes[p].exponent};
            if (is_plausible(unit) && (is_spelt(name, prefixes[p].symbol, bases[b].name) ||
                                       is_spelt(name, prefixes[p].word, bases[b].name)))
                return unit;
        }
    }
    return (ks_unit){KS_NO_UNIT, 0};
}

bool ks_read_time_unit(const char *name, ks_unit *unit, ks_error *err)
{
    if (!name || !*name)
        return true;
    *unit = ks_unit_named(name);
    return unit->quantity == KS_TIME ||
           ks_fail(err, KS_BAD_INPUT,
                   "unknown unit of time '%.100s'; use seconds, milliseconds, microseconds or "
                   "nanoseconds",
                   name);
}

double ks_unit_convert(double number, ks_unit from, ks_unit to)
{
    int steps = from.quantity == to.quantity ? from.exponent - to.exponent : 0;
    /* 1000 is exact in a double, and 0.001 is not. */
    return steps >= 0 ? number * pow(10, steps) : number / pow(10, -steps);
}
