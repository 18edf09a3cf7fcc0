#include "job_file/candidate_faults.h"

#include "cxx/scanner.h"
#include "job_file/candidate_meta.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CUTS = 8, MAX_WARNINGS = 16 };

bool ks_is_candidate_id(const char *text)
{
    return text[0] && strlen(text) <= KS_LONGEST_ID && !strpbrk(text, "\r\n");
}

/* The last comma between members of the outermost object, or NULL. */
static char *last_comma(char *json)
{
    const char *found = NULL;
    int depth = 0;
    for (const char *at = json; *at; at = *at == '"' ? ks_skip_quoted(at) : at + 1) {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        found = *at == ',' && depth == 1 ? at : found;
    }
    return found ? json + (found - json) : NULL;
}

/* Shortens broken JSON, in place, to the members before the damage. */
static const ks_node *salvage(char *json, ks_arena *arena)
{
    ks_error ignored;
    const ks_node *map = ks_json_parse(arena, "", 1, json, &ignored);
    char *comma = NULL;
    for (int cuts = 0; !map && cuts < MAX_CUTS && (comma = last_comma(json)); cuts++) {
        comma[0] = '}';
        comma[1] = '\0';
        map = ks_json_parse(arena, "", 1, json, &ignored);
    }
    return map && map->kind == KS_NODE_MAP ? map : NULL;
}

static const char *text_of(const ks_node *node, ks_arena *arena)
{
    return node && ks_is_candidate_id(node->text) ? ks_arena_strdup(arena, node->text) : NULL;
}

ks_candidate_fault *ks_candidate_fault_of(ks_job_reader *r, const ks_candidate_place *at,
                                          const char *line)
{
    ks_error ignored;
    const char *text =
        line ? ks_text_as_utf8(r->scratch,
                               ks_text_clean(r->scratch, (ks_bytes){line, at->length}, &ignored))
             : ks_candidate_description(r->job->candidates->path, at->file, r->scratch);
    char *json = ks_arena_strdup(r->scratch, text ? text : "");
    const ks_node *map = salvage(json, r->scratch);
    const ks_node *workload = ks_node_get(ks_own_keys(map), "workload");
    if (!workload && ks_job_has_problems(r->job))
        workload = ks_node_get(map, "problem");
    ks_candidate_fault fault = {.reason = ks_arena_strdup(r->arena, r->err->message),
                                .meta = map ? ks_candidate_meta(r->job, json, "", r->arena) : "",
                                .id = text_of(ks_node_get(map, "id"), r->arena),
                                .workload = text_of(workload, r->arena)};
    if (!fault.id && at->file && ks_is_candidate_id(at->file))
        fault.id =
            r->has_corpus ? ks_arena_strdup(r->arena, at->file) : ks_stem_of(r->arena, at->file);
    return ks_arena_copy(r->arena, &fault, sizeof fault);
}

const char *ks_id_for_fault(const ks_candidate_place *at, size_t attempt, ks_arena *arena)
{
    const char *own = at->fault->id;
    if (own && attempt == 0)
        return own;
    char *place = at->file ? ks_arena_strdup(arena, at->file)
                           : ks_arena_format(arena, "line %u", (unsigned)at->line);
    for (char *end = place; (end = strpbrk(end, "\r\n"));)
        *end = ' ';
    const char *id = own && !at->file ? ks_arena_format(arena, "%s (%s)", own, place) : place;
    return attempt <= 1 ? id : ks_arena_format(arena, "%s #%zu", id, attempt);
}

bool ks_tell_faults(ks_job_reader *r, const ks_candidate_place *places, size_t count)
{
    ks_candidates *set = (ks_candidates *)r->job->candidates;
    const char *first = NULL;
    size_t given = 0;
    for (const ks_candidate_place *at = places; at < places + count; at++) {
        given += !at->is_compiled;
        first = first || !at->fault ? first : at->fault->reason;
        if (at->fault && set->fault_count++ < MAX_WARNINGS)
            ks_texts_add(r->arena, &r->warnings, at->fault->reason);
    }
    if (!first)
        return true;
    if (set->fault_count == given)
        return ks_fail(r->err, KS_BAD_INPUT, "%s\nNothing in %s can be used.", first, set->path);
    ks_texts_add(r->arena, &r->warnings,
                 ks_arena_format(r->arena,
                                 "%zu of the %zu in %s cannot be used; a failed row says why, "
                                 "and what you mend is taken up by the next run",
                                 set->fault_count, given, set->path));
    return true;
}
