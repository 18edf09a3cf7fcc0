#include "base/json.h"

json_t *ks_json_of(ks_value value, json_t *(*stand_in)(ks_value value))
{
    if (value.kind == KS_INT || value.kind == KS_BOOL)
        return value.kind == KS_BOOL ? json_boolean(value.i) : json_integer(value.i);
    if (value.kind != KS_LIST) {
        json_t *json = value.kind == KS_FLOAT ? json_real(value.f) : json_string(value.s);
        return json ? json : stand_in(value);
    }
    json_t *list = json_array();
    for (size_t i = 0; i < value.count; i++)
        json_array_append_new(list, ks_json_of(value.items[i], stand_in));
    return list;
}
