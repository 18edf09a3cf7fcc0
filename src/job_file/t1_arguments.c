/* The Arguments and ReferenceArguments of a T1 file. */
#include "job_file/t1_converter.h"

#include <string.h>

/* In a Size, ProblemSize and the name of a parameter each stand for a whole list. */
static bool convert_size(converter *c, const ks_node *size, ks_node *argument)
{
    if (!ks_node_is_string(size)) {
        put(c, argument, "size", size);
        return true;
    }
    ks_buf text = {0};
    const char *list_text = "";
    for (const char *at = size->text; *at && list_text && text.size <= KS_MAX_JOB_BYTES;) {
        size_t length = KS_MAX(ks_word_length(at), 1);
        const char *name = ks_arena_copy(c->r->scratch, at, length);
        const ks_node *list =
            ks_node_get(strcmp(name, "ProblemSize") == 0 ? c->kernel : c->params, name);
        if (!list)
            ks_buf_add_text(&text, name);
        else if ((list_text = ks_expression_text(c->r, axes(c, list))))
            ks_buf_printf(&text, "(%s)", list_text);
        at += length;
    }
    put(c, argument, "size",
        word(c, ks_arena_format(c->r->scratch, "int(%s)", ks_buf_text(&text)), size));
    ks_buf_free(&text);
    return list_text != NULL;
}

static bool convert_fill(converter *c, const ks_node *from, const ks_node **fill)
{
    *fill = ks_node_get(from, "FillValue");
    if (!ks_node_get(from, "FillType"))
        return true;
    if (says(from, "FillType", "Constant"))
        return require(c, from, "FillValue", fill);
    if (says(from, "FillType", "Generator"))
        return require(c, from, "DataSource", fill);
    ks_node *map = new_map(c, from);
    if (says(from, "FillType", "Random")) {
        put(c, map, "random",
            *fill && ks_value_number((*fill)->value) != 0 ? *fill : word(c, "1", from));
        put(c, map, "seed", ks_node_get(from, "RandomSeed"));
    } else if (!says(from, "FillType", "BinaryRaw")) {
        return refuse(c, from, "FillType", "save the values as bare numbers, and use BinaryRaw");
    } else if (require(c, from, "DataSource", fill)) {
        put(c, map, "raw", *fill);
    } else {
        return false;
    }
    *fill = map;
    return true;
}

static bool convert_reference(converter *c, const ks_node *from, ks_node *arguments)
{
    const ks_node *target = NULL;
    const ks_node *expect = NULL;
    if (!require(c, from, "TargetName", &target) || !require(c, from, "FillType", &expect) ||
        !convert_fill(c, from, &expect))
        return false;
    if (says(from, "FillType", "Random"))
        return refuse(c, from, "FillType", "an answer cannot be random");
    bool relative = says(from, "ValidationMethod", "SideBySideRelativeComparison");
    if (!relative && ks_node_get(from, "ValidationMethod") &&
        !says(from, "ValidationMethod", "SideBySideComparison"))
        return refuse(c, from, "ValidationMethod", "use SideBySideComparison");
    for (size_t i = 0; i < arguments->count; i++) {
        ks_node *argument = (ks_node *)arguments->items[i];
        const ks_node *name = ks_node_get(argument, "name");
        if (!name || strcmp(name->text, target->text) != 0)
            continue;
        const ks_node *threshold = ks_node_get(from, "ValidationThreshold");
        put(c, argument, "expect", expect);
        put(c, argument, relative ? "rtol" : "atol", threshold);
        put(c, argument, relative ? "atol" : "rtol", threshold ? word(c, "0", threshold) : NULL);
        return ks_node_check_distinct(argument->keys, argument->count, "key", c->r->err);
    }
    return ks_fail_at(c->r->err, target, "TargetName '%.100s' names no argument", target->text);
}

static bool convert_access(converter *c, const ks_node *from, ks_node *argument)
{
    const char *access = "inout";
    if (says(from, "AccessType", "WriteOnly"))
        access = "out";
    else if (says(from, "AccessType", "ReadOnly"))
        access = is_set(from, "Output") ? "inout" : "in";
    else if (ks_node_get(from, "AccessType") && !says(from, "AccessType", "ReadWrite"))
        return refuse(c, from, "AccessType", "use ReadOnly, WriteOnly or ReadWrite");
    put(c, argument, "access", word(c, access, from));
    return true;
}

/* Fills in what an argument and a symbol have in common. */
static bool convert_data(converter *c, const ks_node *from, ks_node *to)
{
    const ks_node *type = NULL;
    const ks_node *fill = NULL;
    if (!require(c, from, "Type", &type) || !convert_fill(c, from, &fill))
        return false;
    /* In T1, float16 is OpenCL's vector of 16 floats. */
    if (!ks_is_type_name(type) || says(from, "Type", "float16"))
        return refuse(c, from, "Type", "use one of CUDA's scalar or vector types");
    put(c, to, "name", ks_node_get(from, "Name"));
    put(c, to, "type", type);
    bool is_scalar = says(from, "MemoryType", "Scalar") ||
                     (!says(from, "MemoryType", "Vector") && !ks_node_get(from, "Size"));
    if (is_scalar && (!fill || fill->kind == KS_NODE_MAP))
        return ks_fail_at(c->r->err, from, "a scalar needs a constant FillValue");
    put(c, to, is_scalar ? "value" : "fill", fill);
    return is_scalar || convert_size(c, ks_node_get(from, "Size"), to);
}

static bool convert_argument(converter *c, const ks_node *from, ks_node *arguments,
                             ks_node *symbols)
{
    bool only_symbol = says(from, "MemoryType", "Symbol");
    if (ks_node_get(from, "MemoryType") && !only_symbol && !says(from, "MemoryType", "Scalar") &&
        !says(from, "MemoryType", "Vector"))
        return refuse(c, from, "MemoryType",
                      "CUDA takes Scalar, Vector and Symbol, and SharedMemory");
    if (ks_node_get(from, "MemType") && !says(from, "MemType", "Constant") &&
        !says(from, "MemType", "Global"))
        return refuse(c, from, "MemType", "only Constant is");
    note_unused(c, from,
                "Name Type Size TypeSize FillType FillValue DataSource RandomSeed "
                "AccessType MemoryType MemType Output");
    if (only_symbol || says(from, "MemType", "Constant")) {
        ks_node *symbol = new_map(c, from);
        append(c, symbols, symbol);
        if (!convert_data(c, from, symbol))
            return false;
    }
    if (only_symbol)
        return true;
    ks_node *argument = new_map(c, from);
    append(c, arguments, argument);
    return convert_data(c, from, argument) &&
           (ks_node_get(argument, "value") || convert_access(c, from, argument));
}

bool ks_t1_convert_arguments(converter *c)
{
    const ks_node *list = ks_node_get(c->kernel, "Arguments");
    const ks_node *references = ks_node_get(c->kernel, "ReferenceArguments");
    ks_node *arguments = new_list(c, c->kernel);
    ks_node *symbols = new_list(c, c->kernel);
    put(c, c->job, "arguments", arguments);
    put(c, c->job, "symbols", symbols);
    bool ok = ks_field_list(c->r, list, "Arguments", KS_MAX_NAMES);
    for (size_t i = 0; ok && i < ks_node_length(list); i++)
        ok = convert_argument(c, ks_node_item(list, i), arguments, symbols);
    for (size_t i = 0; ok && i < ks_node_length(references); i++)
        ok = convert_reference(c, ks_node_item(references, i), arguments);
    return ok;
}
