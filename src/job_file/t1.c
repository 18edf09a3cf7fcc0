/* T1, the job format that Kernel Tuner, KTT and BAT share. A T1 tree is rewritten as one of ours,
 * whose nodes keep their lines, and is then read like any other. */
#include "base/file.h"
#include "job_file/reader.h"

#include <string.h>
#include <strings.h>

typedef struct {
    ks_job_reader *r;
    const ks_node *t1, *kernel;
    ks_node *job, *params;
    ks_buf unused; /* the names of keys that have no effect */
} converter;

static ks_node *new_map(converter *c, const ks_node *place)
{
    return ks_node_new(c->r->scratch, KS_NODE_MAP, place);
}

static ks_node *new_list(converter *c, const ks_node *place)
{
    return ks_node_new(c->r->scratch, KS_NODE_LIST, place);
}

static const ks_node *word(converter *c, const char *text, const ks_node *place)
{
    return ks_node_plain(c->r->scratch, text, place);
}

/* A NULL item is left out. */
static void put(converter *c, ks_node *map, const char *key, const ks_node *item)
{
    if (item)
        ks_node_add(c->r->scratch, map, ks_node_string(c->r->scratch, key, item), item);
}

static void append(converter *c, ks_node *list, const ks_node *item)
{
    ks_node_add(c->r->scratch, list, NULL, item);
}

static bool says(const ks_node *map, const char *key, const char *text)
{
    const ks_node *node = ks_node_get(map, key);
    return node && strcasecmp(node->text, text) == 0;
}

static bool is_set(const ks_node *map, const char *key)
{
    return says(map, key, "true") || says(map, key, "1");
}

static bool require(converter *c, const ks_node *map, const char *key, const ks_node **node)
{
    *node = ks_node_get(map, key);
    return *node || ks_fail_at(c->r->err, map, "T1 needs the key %s here", key);
}

static bool refuse(converter *c, const ks_node *map, const char *key, const char *cure)
{
    const ks_node *node = ks_node_get(map, key);
    return ks_fail_at(c->r->err, node, "%s '%.100s' is not supported; %s", key, node->text, cure);
}

/* `known` lists, between blanks, the keys that are read or that only describe the job. */
static void note_unused(converter *c, const ks_node *map, const char *known)
{
    for (size_t i = 0; map && map->kind == KS_NODE_MAP && i < map->count; i++) {
        const char *key = map->keys[i]->text;
        if (map->items[i]->kind != KS_NODE_NULL && !ks_find_word(known, key) &&
            c->unused.size < 1000 && !ks_find_word(ks_buf_text(&c->unused), key))
            ks_buf_printf(&c->unused, "%s%s", c->unused.size ? ", " : "", key);
    }
}

static const ks_node *axes(converter *c, const ks_node *sizes)
{
    if (sizes->kind != KS_NODE_MAP)
        return sizes;
    ks_node *list = new_list(c, sizes);
    for (const char *axis = "X\0Y\0Z\0"; *axis; axis += 2)
        append(c, list, ks_node_get(sizes, axis) ? ks_node_get(sizes, axis) : word(c, "1", sizes));
    return list;
}

static bool convert_space(converter *c, const ks_node *space)
{
    const ks_node *list = ks_node_get(space, "TuningParameters");
    c->params = new_map(c, space);
    for (size_t i = 0; i < ks_node_length(list); i++) {
        const ks_node *name = NULL;
        const ks_node *values = NULL;
        if (!require(c, ks_node_item(list, i), "Name", &name) ||
            !require(c, ks_node_item(list, i), "Values", &values))
            return false;
        ks_node_add(c->r->scratch, c->params, name, values);
    }
    put(c, c->job, "params", c->params);
    list = ks_node_get(space, "Conditions");
    ks_node *restrictions = new_list(c, space);
    for (size_t i = 0; i < ks_node_length(list); i++) {
        const ks_node *condition = ks_node_item(list, i);
        if (condition->kind == KS_NODE_MAP && !require(c, condition, "Expression", &condition))
            return false;
        append(c, restrictions, condition);
    }
    put(c, c->job, "restrictions", restrictions);
    note_unused(c, space, "TuningParameters Conditions");
    return ks_field_map(c->r, c->params, "TuningParameters", KS_MAX_NAMES) &&
           ks_node_check_distinct(c->params->keys, c->params->count, "parameter", c->r->err);
}

/* BAT's files keep limits and sizes here, for their conditions and for their kernels' macros. */
static void convert_config(converter *c)
{
    const ks_node *config = ks_node_get(c->t1, "BenchmarkConfig");
    ks_node *constants = new_map(c, c->t1);
    ks_node *defines = new_map(c, c->t1);
    for (size_t i = 0; config && config->kind == KS_NODE_MAP && i < config->count; i++) {
        const char *name = config->keys[i]->text;
        const ks_node *value = config->items[i];
        if (value->kind != KS_NODE_SCALAR || !ks_is_identifier(name) ||
            ks_node_get(c->params, name))
            continue;
        put(c, constants, name,
            ks_node_is_string(value) ? word(c, ks_quoted(c->r->scratch, value->text), value)
                                     : value);
        if (!strpbrk(name, "abcdefghijklmnopqrstuvwxyz"))
            put(c, defines, name, word(c, name, value));
    }
    put(c, c->job, "constants", constants);
    put(c, c->job, "defines", defines);
}

static bool convert_launch(converter *c)
{
    static const char *const divisors[] = {"GridDivX", "GridDivY", "GridDivZ"};
    const ks_node *problem = ks_node_get(c->kernel, "ProblemSize");
    const ks_node *global = ks_node_get(c->kernel, "GlobalSize");
    const ks_node *block = NULL;
    if (!require(c, c->kernel, "LocalSize", &block) ||
        (!problem && !require(c, c->kernel, "GlobalSize", &global)))
        return false;
    block = axes(c, block);
    put(c, c->job, "block", block);
    put(c, c->job, "shared_bytes", ks_node_get(c->kernel, "SharedMemory"));
    if (!problem) {
        put(c, c->job, says(c->kernel, "GlobalSizeType", "OpenCL") ? "problem_size" : "grid",
            axes(c, global));
        return true;
    }
    if (global)
        ks_reader_warn(c->r, global, "GlobalSize is not used: the grid follows from ProblemSize");
    ks_node *grid_div = new_list(c, problem);
    for (size_t i = 0; i < KS_COUNT(divisors); i++) {
        const ks_node *given = ks_node_get(c->kernel, divisors[i]);
        append(c, grid_div,
               ks_node_length(given)       ? given
               : i < ks_node_length(block) ? ks_node_item(block, i)
                                           : word(c, "1", problem));
    }
    put(c, c->job, "problem_size", axes(c, problem));
    put(c, c->job, "grid_div", grid_div);
    return true;
}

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
    if (!ks_is_type_name(type->text) || says(from, "Type", "float16"))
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

static bool convert_arguments(converter *c)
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

/* Files in the wild also name the kernel from the folder above the job's, or the working one. */
static const ks_node *find_source(converter *c, const ks_node *file)
{
    ks_arena *scratch = c->r->scratch;
    const char *const folders[] = {c->r->folder, ks_folder_of(scratch, c->r->folder), "."};
    for (size_t i = 0; ks_node_is_string(file) && i < KS_COUNT(folders); i++) {
        const char *path = ks_path_in(scratch, folders[i], file->text);
        if (ks_file_exists(path))
            return ks_node_string(scratch, i > 0 ? ks_real_path(scratch, path) : path, file);
    }
    return file;
}

static bool convert_kernel(converter *c)
{
    const ks_node *name = NULL;
    const ks_node *file = NULL;
    if (!require(c, c->t1, "KernelSpecification", &c->kernel))
        return false;
    if (ks_node_get(c->kernel, "Language") && !says(c->kernel, "Language", "CUDA"))
        return refuse(c, c->kernel, "Language", "ksweep tunes CUDA kernels");
    if (is_set(c->kernel, "Profiling"))
        return refuse(c, c->kernel, "Profiling", "ksweep reads no hardware counters");
    if (ks_node_get(c->kernel, "SimulationInput"))
        return refuse(c, c->kernel, "SimulationInput", "use `ksweep import` and `ksweep replay`");
    if (!require(c, c->kernel, "KernelName", &name) || !require(c, c->kernel, "KernelFile", &file))
        return false;
    put(c, c->job, "kernel", name);
    put(c, c->job, "source", find_source(c, file));
    put(c, c->job, "compiler_options", ks_node_get(c->kernel, "CompilerOptions"));
    note_unused(c, c->kernel,
                "Language Profiling KernelName KernelFile CompilerOptions GlobalSize "
                "GlobalSizeType LocalSize ProblemSize GridDivX GridDivY GridDivZ SharedMemory "
                "Arguments ReferenceArguments BenchmarkName");
    return convert_launch(c) && convert_arguments(c);
}

static bool convert_search(converter *c)
{
    static const char budgets[] = "ConfigurationCount ConfigurationFraction TuningDuration";
    static const char *const limits[] = {"budget", "fraction", "time_limit"};
    const ks_node *given = ks_node_get(c->t1, "Search");
    ks_node *search = new_map(c, given ? given : c->t1);
    /* search/ knows other tuners' names for its strategies, and refuses the rest. */
    put(c, search, "strategy", ks_node_get(given, "Name"));
    note_unused(c, given, "Name");
    const ks_node *list = ks_node_get(c->t1, "Budget");
    for (size_t i = 0; i < ks_node_length(list); i++) {
        const ks_node *type = NULL;
        const ks_node *value = NULL;
        size_t kind = 0;
        if (!require(c, ks_node_item(list, i), "Type", &type) ||
            !require(c, ks_node_item(list, i), "BudgetValue", &value) ||
            !ks_field_choice(c->r, type, "a Budget's Type", budgets, &kind))
            return false;
        put(c, search, limits[kind], value);
    }
    put(c, c->job, "search", search);
    return ks_node_check_distinct(search->keys, search->count, "limit", c->r->err);
}

/* T1 has no way to say how an objective is worked out. A rate ranks as the time does. */
static bool convert_objective(converter *c)
{
    const ks_node *general = ks_node_get(c->t1, "General");
    const ks_node *objective = ks_node_get(general, "Objective");
    note_unused(
        c, general,
        "FormatVersion BenchmarkName LoggingLevel TimeUnit OutputFormat Objective Minimize");
    if (!objective || says(general, "Objective", "time")) {
        if (says(general, "Minimize", "false")) {
            ks_node *slowest = new_map(c, general);
            put(c, slowest, "maximize", word(c, "time_ms", general));
            put(c, c->job, "objective", slowest);
        }
        return true;
    }
    if (is_set(general, "Minimize") ||
        !(strcasestr(objective->text, "flop") || ks_has_suffix(objective->text, "/s")))
        return refuse(c, general, "Objective",
                      "a job in ksweep's own form can define it as a metric");
    ks_reader_warn(c->r, objective,
                   "the file gives no formula for the Objective %s; minimizing the time",
                   objective->text);
    return true;
}

bool ks_read_t1(ks_job_reader *r, bool space_only)
{
    converter c = {.r = r, .t1 = r->root};
    const ks_node *space = ks_node_get(c.t1, "ConfigurationSpace");
    if (!space && !ks_node_get(c.t1, "KernelSpecification"))
        return true;
    r->root = c.job = new_map(&c, c.t1);
    note_unused(
        &c, c.t1,
        "$schema General ConfigurationSpace KernelSpecification Search Budget BenchmarkConfig");
    bool ok = require(&c, c.t1, "ConfigurationSpace", &space) && convert_space(&c, space);
    if (ok)
        convert_config(&c);
    if (ok && !space_only) {
        ok = convert_kernel(&c) && convert_search(&c) && convert_objective(&c);
        if (c.unused.size > 0)
            ks_reader_warn(r, c.t1, "these T1 keys have no effect in ksweep: %s", c.unused.data);
    }
    ks_buf_free(&c.unused);
    return ok;
}
