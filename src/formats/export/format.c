#include "formats/export/format.h"

#include "score/candidate_row.h"

json_t *ks_note(json_t *notes, const char *key)
{
    if (!json_object_get(notes, key))
        json_object_set_new_nocheck(notes, key, json_object());
    return json_object_get(notes, key);
}

const char *ks_note_text(const json_t *notes, const char *key)
{
    const char *text = json_string_value(json_object_get(notes, key));
    return text ? text : "";
}

void ks_note_set_text(json_t *notes, const char *key, const char *text)
{
    json_object_set_new_nocheck(notes, key, json_string_nocheck(text));
}

void ks_note_count(json_t *notes, const char *key)
{
    json_int_t count = json_integer_value(json_object_get(notes, key));
    json_object_set_new_nocheck(notes, key, json_integer(count + 1));
}

const char *ks_options_line(const ks_manifest *manifest, const ks_origin *origin, ks_arena *arena)
{
    const char *line = "";
    size_t count = 0;
    const char *const *options = ks_portable_options(manifest, origin, arena, &count);
    for (size_t i = 0; i < count; i++)
        line = ks_arena_format(arena, "%s%s%s", line, i ? " " : "", options[i]);
    return line;
}

void ks_describe_timing(ks_buf *out, const ks_export_row *item)
{
    const ks_timing *timing = &item->manifest->timing;
    const ks_row *row = &item->row;
    bool is_module = ks_has_modules(item->manifest);
    const char *launches = is_module ? "calls" : "launches";
    if (timing->samples)
        ks_buf_printf(out, "A time is the median of %u %s.", timing->samples, launches);
    else
        ks_buf_printf(out,
                      "A time is the median of %u to %u %s, which stop once it is known to "
                      "%g%% or after %g s.",
                      timing->min_samples, timing->max_samples, launches, timing->precision * 100,
                      timing->max_time_s);
    if (row->timer == KS_TIMER_CUPTI || row->timer == KS_TIMER_EVENTS)
        ks_buf_printf(out, " %s are timed with %s.", is_module ? "Calls" : "Launches",
                      row->timer == KS_TIMER_CUPTI ? "CUPTI's activity records" : "CUDA events");
    if (timing->flush_l2)
        ks_buf_printf(out, " Caches are flushed before each %s.", is_module ? "call" : "launch");
    else
        ks_buf_printf(out, " Caches stay warm between %s.", launches);
    if (timing->give_up > 0)
        ks_buf_printf(out, " A variant %g times slower than the best is timed only once.",
                      timing->give_up);
}
