#include "store/value_column.h"

#include "base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 24 };
#define BIT(kind) (1U << (kind))
#define LARGEST_EXACT_INTEGER ((int64_t)1 << 53)

const ks_value_place ks_param_place = {"/variants/params", "/kinds/params", "a tuning parameter"};
const ks_value_place ks_constant_place = {"/workloads/constants", "/kinds/constants",
                                          "a constant of the job"};

/* JSON has no word for a float that is not finite. */
static json_t *tagged_float(ks_value value)
{
    if (value.kind != KS_FLOAT)
        return NULL;
    return json_pack("{ss}", "float", isnan(value.f) ? "nan" : value.f < 0 ? "-inf" : "inf");
}

static ks_value value_of(const json_t *json, ks_arena *arena)
{
    if (json_is_array(json)) {
        size_t count = json_array_size(json);
        ks_value *items = ks_arena_alloc(arena, count, sizeof *items);
        for (size_t i = 0; i < count; i++)
            items[i] = value_of(json_array_get(json, i), arena);
        return ks_list(items, count);
    }
    if (json_is_string(json))
        return ks_string(ks_arena_strdup(arena, json_string_value(json)));
    if (json_is_integer(json))
        return ks_int(json_integer_value(json));
    if (json_is_boolean(json))
        return ks_bool(json_is_true(json));
    const char *word = json_string_value(json_object_get(json, "float"));
    return ks_float(word ? strtod(word, NULL) : json_number_value(json));
}

static void spell(ks_buf *out, ks_value value)
{
    ks_buf_truncate(out, 0);
    if (value.kind != KS_LIST) {
        ks_value_print(out, value);
        return;
    }
    json_t *json = ks_json_of(value, tagged_float);
    char *text = json_dumps(json, 0);
    ks_buf_add_text(out, text ? text : "[]");
    free(text);
    json_decref(json);
}

static ks_value parse(const char *text, ks_kind kind, ks_arena *arena)
{
    if (kind == KS_INT)
        return ks_int(strtoll(text, NULL, 10));
    if (kind == KS_FLOAT)
        return ks_float(strtod(text, NULL));
    if (kind == KS_BOOL)
        return ks_bool(strcmp(text, "true") == 0);
    if (kind != KS_LIST)
        return ks_string(text);
    json_t *json = json_loads(text, 0, NULL);
    ks_value list = value_of(json, arena);
    json_decref(json);
    return list;
}

bool ks_value_writer_show(ks_value_writer *writer, ks_value value)
{
    bool is_new_kind = !(writer->kinds_seen & BIT(value.kind));
    bool needed_text = writer->needs_text;
    writer->kinds_seen |= BIT(value.kind);
    size_t length = LONGEST_NUMBER;
    if (value.kind == KS_STRING) {
        length = strlen(value.s);
    } else if (value.kind == KS_LIST) {
        spell(&writer->cell, value);
        length = writer->cell.size;
    } else if (value.kind == KS_INT) {
        writer->needs_text |= value.i > LARGEST_EXACT_INTEGER || value.i < -LARGEST_EXACT_INTEGER;
    }
    bool is_longer = length > writer->longest;
    writer->longest = KS_MAX(writer->longest, length);
    return is_new_kind || is_longer || writer->needs_text != needed_text;
}

static ks_h5_spec widest(const ks_value_writer *writer)
{
    bool has_floats = writer->kinds_seen & BIT(KS_FLOAT);
    if (writer->kinds_seen & (BIT(KS_STRING) | BIT(KS_LIST)) || (has_floats && writer->needs_text))
        return (ks_h5_spec){.type = KS_H5_CHARS, .width = writer->longest + 1};
    if (has_floats)
        return (ks_h5_spec){.type = KS_H5_F64};
    return (ks_h5_spec){.type = writer->kinds_seen == BIT(KS_BOOL) ? KS_H5_BOOL : KS_H5_I64};
}

void ks_value_writer_create(ks_value_writer *writer, ks_h5 *file, const ks_value_place *place,
                            const char *name, ks_h5_size size)
{
    ks_arena arena = {0};
    writer->spec = widest(writer);
    writer->spec.meaning = place->meaning;
    writer->spec.name = name;
    writer->values =
        ks_h5_stream_create(file, ks_h5_path(&arena, place->group, name), writer->spec, size);
    writer->kinds = NULL;
    unsigned seen = writer->kinds_seen;
    if (seen & (seen - 1) || seen & BIT(KS_LIST)) {
        ks_h5_spec spec = {.type = KS_H5_KIND, .meaning = "each value's own kind", .name = name};
        writer->kinds =
            ks_h5_stream_create(file, ks_h5_path(&arena, place->kinds_group, name), spec, size);
    }
    ks_arena_free(&arena);
}

void ks_value_writer_add(ks_value_writer *writer, ks_value value)
{
    if (writer->kinds)
        ks_h5_stream_add(writer->kinds, &(uint8_t){(uint8_t)value.kind}, 1);
    if (writer->spec.type == KS_H5_CHARS) {
        spell(&writer->cell, value);
        ks_buf_truncate(&writer->cell, writer->longest);
        size_t padding = writer->spec.width - writer->cell.size;
        memset(ks_buf_extend(&writer->cell, padding), 0, padding);
        ks_h5_stream_add(writer->values, writer->cell.data, 1);
    } else if (writer->spec.type == KS_H5_F64) {
        ks_h5_stream_add(writer->values, &(double){ks_value_number(value)}, 1);
    } else if (writer->spec.type == KS_H5_BOOL) {
        ks_h5_stream_add(writer->values, &(uint8_t){value.i != 0}, 1);
    } else {
        ks_h5_stream_add(writer->values, &value.i, 1);
    }
}

void ks_value_writer_free(ks_value_writer *writer)
{
    ks_buf_free(&writer->cell);
}

ks_value_reader ks_value_reader_open(ks_h5 *file, const ks_value_place *place, const char *name)
{
    ks_arena arena = {0};
    const char *path = ks_h5_path(&arena, place->group, name);
    const char *kinds_path = ks_h5_path(&arena, place->kinds_group, name);
    ks_value_reader reader = {.spec = ks_h5_spec_of(file, path)};
    reader.values = ks_h5_column_open(file, path, reader.spec, 1);
    if (ks_h5_has(file, kinds_path))
        reader.kinds = ks_h5_column_open(file, kinds_path, (ks_h5_spec){.type = KS_H5_KIND}, 1);
    ks_arena_free(&arena);
    return reader;
}

ks_value ks_value_reader_at(const ks_value_reader *reader, uint64_t index, ks_arena *arena)
{
    const void *cell = ks_h5_column_at(reader->values, index);
    ks_value value;
    if (reader->spec.type == KS_H5_CHARS)
        value = ks_string(ks_arena_copy(arena, cell, strnlen(cell, reader->spec.width)));
    else if (reader->spec.type == KS_H5_F64)
        value = ks_float(*(const double *)cell);
    else if (reader->spec.type == KS_H5_BOOL)
        value = ks_bool(*(const uint8_t *)cell);
    else
        value = ks_int(*(const int64_t *)cell);
    if (!reader->kinds)
        return value;
    ks_kind kind = *(const uint8_t *)ks_h5_column_at(reader->kinds, index);
    if (value.kind == KS_STRING)
        return parse(value.s, kind, arena);
    if (value.kind == KS_FLOAT && kind != KS_FLOAT && fabs(value.f) <= LARGEST_EXACT_INTEGER)
        value = ks_int((int64_t)value.f);
    return kind == KS_BOOL ? ks_bool(value.i) : value;
}

void ks_value_writer_show_column(ks_value_writer *writer, const ks_value_reader *column)
{
    ks_h5_type type = column->spec.type;
    /* Only its values tell whether a column of whole numbers fits into one of floats. */
    if (type == KS_H5_I64 && writer->kinds_seen & BIT(KS_FLOAT))
        for (uint64_t i = 0; i < ks_h5_column_length(column->values); i++)
            ks_value_writer_show(writer, ks_int(ks_h5_column_number(column->values, i)));
    ks_kind kind = type == KS_H5_CHARS ? KS_STRING
                   : type == KS_H5_F64 ? KS_FLOAT
                   : type == KS_H5_I64 ? KS_INT
                                       : KS_BOOL;
    writer->kinds_seen |= BIT(kind) | (column->kinds ? BIT(KS_BOOL) : 0);
    writer->longest =
        KS_MAX(writer->longest, kind == KS_STRING ? column->spec.width - 1 : LONGEST_NUMBER);
}
