#include "language/ptx_facts.h"

#include "base/map.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *at;
    size_t length;
} word;

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '%';
}

/* The next name, number, .directive or mark. Its length is 0 at the end. */
static word next_word(const char **cursor)
{
    const char *at = *cursor;
    for (;;) {
        at += strspn(at, " \t\r\n");
        const char *closing = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
        if (closing)
            at = closing + 2;
        else if (at[0] == '/' && at[1] == '/')
            at += strcspn(at, "\n");
        else
            break;
    }
    size_t length = at[0] ? 1 : 0;
    if (at[0] == '"') {
        length += strcspn(at + 1, "\"\n");
        length += at[length] == '"';
    }
    while ((at[0] == '.' || is_word_char(at[0])) && is_word_char(at[length]))
        length++;
    *cursor = at + length;
    return (word){at, length};
}

static bool is(word w, const char *text)
{
    return w.length == strlen(text) && memcmp(w.at, text, w.length) == 0;
}

/* Whether w is the mangled form of a::b::name, or of name in some namespace. */
static bool mangles(word w, const char *name, ks_arena *arena)
{
    if (w.length < 2 || memcmp(w.at, "_Z", 2) != 0)
        return false;
    ks_buf parts = {0};
    for (const char *part = name; *part; part += strspn(part, ":")) {
        size_t length = strcspn(part, ":");
        if (length)
            ks_buf_printf(&parts, "%zu%.*s", length, (int)length, part);
        part += length;
    }
    const char *whole = ks_arena_copy(arena, w.at, w.length);
    const char *at = whole + 2 + strspn(whole + 2, "NL");
    /* What follows a name outside any namespace is its parameters' types. */
    bool is_nested = whole[2] == 'N';
    bool found = !is_nested && strncmp(at, ks_buf_text(&parts), parts.size) == 0;
    while (is_nested && !found && isdigit((unsigned char)*at)) {
        found = strncmp(at, ks_buf_text(&parts), parts.size) == 0 &&
                !isdigit((unsigned char)at[parts.size]);
        char *text = NULL;
        size_t length = strtoul(at, &text, 10);
        at = text + strnlen(text, length);
    }
    ks_buf_free(&parts);
    return found;
}

/* Reads a declaration such as `.align 4 .b8 name[36]`, up to the mark that ends it. */
static word read_declaration(const char **cursor, word *name, uint64_t *bytes)
{
    uint64_t bits = 0;
    uint64_t count = 1;
    bool in_brackets = false;
    *name = (word){"", 0};
    word w = next_word(cursor);
    for (; w.length && !strchr(",;=)", w.at[0]); w = next_word(cursor)) {
        bool is_type = w.length > 2 && w.at[0] == '.' && strchr("bfsuv", w.at[1]) &&
                       isdigit((unsigned char)w.at[2]);
        if (is_type && w.at[1] == 'v')
            count *= strtoull(w.at + 2, NULL, 10);
        else if (is_type)
            bits = strtoull(w.at + 2, NULL, 10);
        else if (isdigit((unsigned char)w.at[0]))
            count *= in_brackets ? strtoull(w.at, NULL, 0) : 1;
        else if (is_word_char(w.at[0]))
            *name = w;
        else if (is(w, "(")) /* .attribute(.managed) */
            *cursor += strcspn(*cursor, ")") + (strchr(*cursor, ')') != NULL);
        in_brackets = is(w, "[");
    }
    *bytes = bits / 8 * count;
    return w;
}

/* Moves past the head of a function to its body. False for a declaration, which has none. */
static bool find_body(const char **cursor)
{
    bool in_pragma = false;
    for (word w; (w = next_word(cursor)).length;) {
        if (is(w, "{") || (is(w, ";") && !in_pragma))
            return is(w, "{");
        in_pragma = is(w, ".pragma") || (in_pragma && !is(w, ";"));
    }
    return false;
}

/* The name of the next kernel that is defined. */
static word next_entry(const char **cursor)
{
    for (word w; (w = next_word(cursor)).length;) {
        if (!is(w, ".entry"))
            continue;
        word name = next_word(cursor);
        const char *body = *cursor;
        if (find_body(&body))
            return name;
    }
    return (word){"", 0};
}

bool ks_ptx_find_entry(const char *ptx, const char *kernel, bool or_only, ks_buf *out)
{
    ks_arena arena = {0};
    word best = {"", 0};
    word last = best;
    size_t count = 0;
    for (word w; (w = next_entry(&ptx)).length; count++) {
        if (is(w, kernel) || (!best.length && mangles(w, kernel, &arena)))
            best = w;
        last = w;
    }
    best = !best.length && or_only && count == 1 ? last : best;
    ks_buf_add(out, best.at, best.length);
    ks_arena_free(&arena);
    return best.length > 0;
}

static void read_cluster(const char *head, int64_t cluster[3])
{
    word w = next_word(&head);
    while (w.length && !is(w, "{") && !is(w, ".reqnctapercluster"))
        w = next_word(&head);
    if (!is(w, ".reqnctapercluster"))
        return;
    cluster[0] = cluster[1] = cluster[2] = 1;
    for (size_t axis = 0; axis < 3 && (axis == 0 || is(next_word(&head), ",")); axis++)
        cluster[axis] = strtoll(next_word(&head).at, NULL, 0);
}

/* For each .func that is defined, by its name: where its body starts. */
static void list_functions(const char *ptx, ks_map *bodies)
{
    for (word w; (w = next_word(&ptx)).length;) {
        if (!is(w, ".func"))
            continue;
        int depth = 0; /* its result comes first, in brackets */
        while ((w = next_word(&ptx)).length && (depth > 0 || !is_word_char(w.at[0])))
            depth += is(w, "(") - is(w, ")");
        if (find_body(&ptx))
            ks_map_put_pointer(bodies, ks_key_of(w.at, w.length), (void *)ptx);
    }
}

/* A grid's barrier finds its counter through %envreg, as this_grid() alone may. What sets it apart
 * is that one block adds 0x80000000 - (blocks - 1) to that counter. */
static bool syncs_grid(const char *ptx, const char *body)
{
    if (!strstr(ptx, "%envreg") || !find_body(&body))
        return false;
    ks_map unvisited = {0};
    list_functions(ptx, &unvisited);
    ks_buf waiting = {0};
    ks_buf_add(&waiting, &body, sizeof body);
    bool finds_counter = false, flips_sign = false, adds = false;
    for (size_t done = 0; done < waiting.size; done += sizeof body) {
        memcpy(&body, waiting.data + done, sizeof body);
        int depth = 1;
        for (word w; depth > 0 && (w = next_word(&body)).length;) {
            depth += is(w, "{") - is(w, "}");
            finds_counter = finds_counter || is(w, "%envreg1");
            flips_sign = flips_sign || is(w, "2147483647") || is(w, "2147483648");
            adds = adds || is(w, "atom");
            if (!unvisited.count || (w.at[0] != '_' && !isalpha((unsigned char)w.at[0])))
                continue;
            ks_key name = ks_key_of(w.at, w.length);
            const char *called = ks_map_get_pointer(&unvisited, name);
            if (called) {
                ks_buf_add(&waiting, &called, sizeof called);
                ks_map_remove(&unvisited, name);
            }
        }
    }
    ks_buf_free(&waiting);
    ks_map_free(&unvisited);
    return finds_counter && flips_sign && adds;
}

/* What a declaration such as `.param .f32 x` shows. An address is a .u64 too, and a .b32 or an
 * array may hold anything. */
static ks_param_type read_param_type(const char *at, const char *end)
{
    static const struct {
        const char *word, *name;
        ks_scalar scalar;
    } kinds[] = {{".f32", "float", KS_TYPE_FLOAT}, {".f64", "double", KS_TYPE_DOUBLE},
                 {".u32", "int32", KS_TYPE_INT32}, {".s32", "int32", KS_TYPE_INT32},
                 {".u64", "int64", KS_TYPE_INT64}, {".s64", "int64", KS_TYPE_INT64}};
    ks_param_type type = {0};
    for (word w; (w = next_word(&at)).length && at < end;) {
        if (is(w, "[") || is(w, ".v2") || is(w, ".v4"))
            return (ks_param_type){0};
        if (is(w, ".ptr"))
            return (ks_param_type){.pointers = 1};
        for (size_t i = 0; i < KS_COUNT(kinds); i++)
            if (is(w, kinds[i].word))
                type = (ks_param_type){0, {kinds[i].scalar, 1}, kinds[i].name};
    }
    return type;
}

bool ks_ptx_read_entry(const char *ptx, ks_arena *arena, ks_compiled_entry *entry)
{
    const char *at = ptx;
    word w = next_entry(&at);
    while (w.length && !is(w, entry->mangled))
        w = next_entry(&at);
    if (!w.length)
        return false;
    read_cluster(at, entry->cluster);
    entry->syncs_grid = syncs_grid(ptx, at);
    ks_buf sizes = {0}, types = {0};
    for (w = next_word(&at); is(w, "(") || is(w, ",");) {
        word name;
        uint64_t bytes = 0;
        const char *start = at;
        w = read_declaration(&at, &name, &bytes);
        if (!name.length)
            continue;
        ks_param_type type = read_param_type(start, at);
        ks_put_u32(&sizes, (uint32_t)bytes);
        ks_buf_add(&types, &type, sizeof type);
    }
    entry->param_count = sizes.size / sizeof(uint32_t);
    entry->param_bytes = ks_buf_keep(&sizes, arena);
    entry->param_types = ks_buf_keep(&types, arena);
    return true;
}

ks_symbol_place ks_ptx_find_symbol(const char *ptx, const char *name, ks_arena *arena)
{
    ks_symbol_place place = {"", 0};
    int depth = 0;
    for (word w; (w = next_word(&ptx)).length;) {
        depth += is(w, "{") + is(w, "(") - is(w, "}") - is(w, ")");
        if (depth != 0 || !(is(w, ".const") || is(w, ".global")))
            continue;
        word found;
        uint64_t bytes = 0;
        read_declaration(&ptx, &found, &bytes);
        if (is(found, name) || (!place.mangled[0] && mangles(found, name, arena)))
            place = (ks_symbol_place){ks_arena_copy(arena, found.at, found.length), bytes};
    }
    return place;
}

/* The number that stands before `unit` on the line, or fallback. */
static int64_t number_before(const char *line, const char *unit, int64_t fallback)
{
    const char *start = strstr(line, unit);
    if (!start)
        return fallback;
    while (start > line && isdigit((unsigned char)start[-1]))
        start--;
    return strtoll(start, NULL, 10);
}

static void raise_to(int64_t *most, int64_t value)
{
    *most = KS_MAX(*most, value);
}

void ks_ptx_read_report(const char *log, ks_compiled_entry *entries, size_t count, bool counts_all,
                        ks_arena *arena, ks_artifact *artifact)
{
    static const char heading[] = "Function properties for ";
    ks_buf rest = {0};
    ks_compiled_entry *entry = NULL;
    const char *name = "";
    char *lines = ks_arena_strdup(arena, log);
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *properties = strstr(line, heading);
        if (properties) {
            name = properties + strlen(heading);
            entry = NULL;
            for (size_t i = 0; i < count; i++)
                entry = strcmp(entries[i].mangled, name) == 0 ? &entries[i] : entry;
        }
        if (strstr(line, " bytes stack frame")) {
            if (!entry && !counts_all)
                continue;
            raise_to(&artifact->local_bytes, number_before(line, " bytes stack frame", -1));
            raise_to(&artifact->spill_store_bytes, number_before(line, " bytes spill stores", -1));
            raise_to(&artifact->spill_load_bytes, number_before(line, " bytes spill loads", -1));
        } else if (strncmp(line, "ptxas info", strlen("ptxas info")) != 0 ||
                   strstr(line, "Performance Loss")) {
            ks_buf_printf(&rest, "%s\n", line);
        } else if ((entry || counts_all) && strstr(line, "Used ") && strstr(line, " registers")) {
            int64_t shared_bytes = number_before(line, " bytes smem", 0);
            artifact->registers =
                (int32_t)KS_MAX(artifact->registers, number_before(line, " registers", -1));
            raise_to(&artifact->static_shared_bytes, shared_bytes);
            for (size_t i = 0; i < count; i++)
                if (strcmp(entries[i].mangled, name) == 0)
                    entries[i].static_shared_bytes = shared_bytes;
        }
    }
    while (rest.size && isspace((unsigned char)rest.data[rest.size - 1]))
        ks_buf_truncate(&rest, rest.size - 1);
    artifact->log = ks_buf_keep(&rest, arena);
}

const char *ks_ptx_arch(const char *ptx, ks_arena *arena)
{
    word w = next_word(&ptx);
    while (w.length && !is(w, ".target"))
        w = next_word(&ptx);
    w = next_word(&ptx);
    return ks_arena_copy(arena, w.at, w.length);
}
