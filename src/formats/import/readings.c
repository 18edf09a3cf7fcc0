#include "formats/import/readings.h"

#include <math.h>
#include <stddef.h>

enum { MOST_SPELLINGS = 6 };

/* By the names that Kernel Tuner's observers, KTT and our own exports give them. The first that a
 * record has fills the column. */
static const struct {
    size_t column;
    ks_unit unit, unless_stated; /* of the column, and of the record */
    const char *names[MOST_SPELLINGS];
} sensors[] = {
    {offsetof(ks_row, energy_j),
     {KS_ENERGY, 0},
     {KS_ENERGY, 0},
     {"nvml_energy", "ps_energy", "energy_consumption", "EnergyConsumption", "energy_j"}},
    {offsetof(ks_row, power_w),
     {KS_POWER, 0},
     {KS_POWER, 0},
     {"nvml_power", "ps_power", "power_w"}},
    {offsetof(ks_row, power_w), {KS_POWER, 0}, {KS_POWER, -3}, {"power_usage", "PowerUsage"}},
    {offsetof(ks_row, temperature_c),
     {KS_NO_UNIT, 0},
     {KS_NO_UNIT, 0},
     {"temperature", "Temperature"}},
    {offsetof(ks_row, sm_clock_mhz),
     {KS_FREQUENCY, 6},
     {KS_FREQUENCY, 6},
     {"core_freq", "sm_frequency", "SMFrequency"}},
    {offsetof(ks_row, memory_clock_mhz),
     {KS_FREQUENCY, 6},
     {KS_FREQUENCY, 6},
     {"mem_freq", "memory_frequency", "MemoryFrequency"}},
};

static double reading(ks_tuner_entry *entry, const char *name, ks_quantity quantity)
{
    double number = ks_tuner_number(json_object_get(entry->measured, name));
    if (number != 0 || (quantity != KS_ENERGY && quantity != KS_POWER))
        return number;
    json_object_del(entry->measured, name);
    return NAN;
}

void ks_take_readings(const ks_tuner_header *header, ks_tuner_entry *entry)
{
    for (size_t i = 0; i < KS_COUNT(sensors); i++) {
        double *column = (double *)((char *)&entry->row + sensors[i].column);
        for (const char *const *name = sensors[i].names; *name; name++) {
            double number = reading(entry, *name, sensors[i].unit.quantity);
            if (isnan(number) || !isnan(*column))
                continue;
            ks_unit unit = ks_unit_named(ks_tuner_text(header->units, *name));
            *column = ks_unit_convert(number,
                                      unit.quantity == KS_NO_UNIT ? sensors[i].unless_stated : unit,
                                      sensors[i].unit);
        }
    }
    /* Kernel Tuner's usual objective has no column, since each script chooses its unit. */
    (void)reading(entry, "energy", KS_ENERGY);
    int64_t registers = ks_tuner_count(json_object_get(entry->measured, "num_regs"));
    if (registers >= 0 && registers <= INT16_MAX)
        entry->row.registers = (int32_t)registers;
}
