#include "store/schema.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Version 1 stores no schema. This is what it wrote, and must never change. */
static const char version_1_text[] =
    "numbers status:1 verified:1 workload:4 device:4 run:4 rank:4 proposal:8 grid:24 block:24"
    " time_ms:8 time_min_ms:8 time_mean_ms:8 time_std_ms:8 gave_up:1 reference_ms:8 arch:4"
    " registers:4 static_shared_bytes:8 dynamic_shared_bytes:8 local_bytes:8 spill_store_bytes:8"
    " spill_load_bytes:8 occupancy:8 compile_ms:8 reused:1 run_ms:8 max_abs_error:8"
    " relative_error:8 sm_clock_mhz:8 memory_clock_mhz:8 temperature_c:8 throttle_reasons:8"
    " throttled:1 power_w:8 energy_j:8 timestamp_s:8 elapsed_s:8 candidate_key:8\n"
    "texts source ptx log entry meta\n"
    "table:job name kernel language licence path text reference_kernel reference_source"
    " problem_size_x problem_size_y problem_size_z\n"
    "table:timing samples min_samples max_samples precision max_time_s flush_l2 timeout_s"
    " compile_timeout_s compile_memory_mb give_up finalists energy energy_time_s\n"
    "table:options options\n"
    "table:headers name text standard\n"
    "table:params name define\n"
    "table:constants name binding\n"
    "table:metrics name expression\n"
    "table:objectives expression maximize\n"
    "table:facets name sha256\n"
    "table:workloads name task\n"
    "table:devices kind name uuid host driver arch multiprocessors memory_bytes l2_bytes"
    " max_threads_per_block max_block_x max_block_y max_block_z max_grid_x max_grid_y max_grid_z"
    " max_shared_bytes\n"
    "table:runs command strategy ksweep_version nvrtc_version triton_version mpi_version slurm_job"
    " host ranks seed shard_index shard_count start_s end_s\n"
    "table:ranks run rank device host compilers programs variants wall_s compile_s runner_s"
    " kernel_s\n"
    "table:finals workload device row winner tied time_ms time_low_ms time_high_ms score score_low"
    " score_high\n";

#define TABLE "table:"

/* The lines of this build's schema. */
enum { NUMBERS = KS_TABLE_COUNT, TEXTS, LAUNCHES, STATUSES, LINE_COUNT };

static const char *own_heading(int32_t line, ks_arena *arena)
{
    static const char *const others[] = {"numbers", "texts", "launches", "statuses"};
    return line < NUMBERS ? ks_arena_format(arena, TABLE "%s", ks_tables[line].name)
                          : others[line - NUMBERS];
}

static const char *sized_name(const ks_column *column, ks_arena *arena)
{
    return ks_arena_format(arena, "%s:%zu", column->name, ks_column_bytes(column));
}

/* NULL after the last. */
static const char *own_word(int32_t line, int32_t i, ks_arena *arena)
{
    if (line == NUMBERS && i < KS_COLUMN_COUNT)
        return sized_name(&ks_columns[i], arena);
    if (line == LAUNCHES && i < KS_LAUNCH_COLUMN_COUNT)
        return sized_name(&ks_launch_columns[i], arena);
    if (line == TEXTS && i < KS_TEXT_COUNT)
        return ks_text_names[i];
    if (line == STATUSES && i < KS_STATUS_COUNT)
        return ks_status_names[i];
    return line < NUMBERS ? ks_tables[line].fields[i].name : NULL;
}

static int32_t find_word(int32_t line, const char *word, ks_arena *scratch)
{
    const char *own = NULL;
    for (int32_t i = 0; line >= 0 && (own = own_word(line, i, scratch)); i++)
        if (strcmp(own, word) == 0)
            return i;
    return -1;
}

static size_t count_parts(const char *text, char separator)
{
    size_t count = 1;
    for (; *text; text++)
        count += *text == separator;
    return count;
}

static void parse_line(ks_schema *schema, char *words, ks_arena *arena)
{
    ks_arena scratch = {0};
    ks_slots list = {ks_arena_alloc(arena, count_parts(words, ' '), sizeof *list.slots), 0};
    const char *heading = strsep(&words, " ");
    int32_t line = LINE_COUNT - 1;
    while (line >= 0 && strcmp(own_heading(line, &scratch), heading) != 0)
        line--;
    if (line < 0 && !schema->unknown)
        schema->unknown = heading;
    for (const char *word; (word = strsep(&words, " ")); ks_arena_reset(&scratch)) {
        const char *size = strchr(word, ':');
        int32_t index = find_word(line, word, &scratch);
        list.slots[list.count++] =
            (struct ks_slot){index, size ? (uint32_t)strtoul(size + 1, NULL, 10) : 0};
        if (index < 0 && !schema->unknown)
            schema->unknown = ks_arena_format(arena, "%.*s", (int)strcspn(word, ":"), word);
    }
    if (line == NUMBERS)
        schema->numbers = list;
    else if (line == TEXTS)
        schema->texts = list;
    else if (line == LAUNCHES)
        schema->launches = list;
    else if (strncmp(heading, TABLE, strlen(TABLE)) == 0)
        schema->tables[schema->table_count++] = (ks_schema_table){line, list};
    ks_arena_free(&scratch);
}

const ks_schema *ks_schema_parse(const char *text, ks_arena *arena)
{
    ks_schema *schema = ks_arena_alloc(arena, 1, sizeof *schema);
    schema->text = ks_arena_strdup(arena, text);
    schema->tables = ks_arena_alloc(arena, count_parts(text, '\n'), sizeof *schema->tables);
    char *rest = ks_arena_strdup(arena, text);
    while (rest && rest[0])
        parse_line(schema, strsep(&rest, "\n"), arena);
    return schema;
}

static const ks_schema *own_schema, *version_1_schema;
static pthread_once_t schemas_once = PTHREAD_ONCE_INIT;

static void make_schemas(void)
{
    static ks_arena arena;
    ks_buf text = {0};
    for (int32_t line = 0; line < LINE_COUNT; line++) {
        ks_buf_add_text(&text, own_heading(line, &arena));
        const char *word = NULL;
        for (int32_t i = 0; (word = own_word(line, i, &arena)); i++)
            ks_buf_printf(&text, " %s", word);
        ks_buf_add_text(&text, "\n");
    }
    own_schema = ks_schema_parse(text.data, &arena);
    version_1_schema = ks_schema_parse(version_1_text, &arena);
    ks_buf_free(&text);
}

const ks_schema *ks_own_schema(void)
{
    pthread_once(&schemas_once, make_schemas);
    return own_schema;
}

const ks_schema *ks_version_1_schema(void)
{
    pthread_once(&schemas_once, make_schemas);
    return version_1_schema;
}

ks_slots ks_schema_fields(const ks_schema *schema, ks_table_id table)
{
    for (size_t i = 0; i < schema->table_count; i++)
        if (schema->tables[i].id == (int32_t)table)
            return schema->tables[i].fields;
    return (ks_slots){0};
}

bool ks_slots_have(ks_slots slots, size_t index)
{
    for (size_t i = 0; i < slots.count; i++)
        if (slots.slots[i].index == (int32_t)index)
            return true;
    return false;
}
