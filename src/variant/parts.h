/* A job's arguments taken apart, for a language that has tuples in place of structs. */
#ifndef KS_VARIANT_PARTS_H
#define KS_VARIANT_PARTS_H

#include "variant/plan.h"

typedef enum {
    KS_PART_NUMBER,
    KS_PART_ADDRESS,
    KS_PART_VIEW,
    KS_PART_NONE,
    KS_PART_GROUP, /* a struct, or an array within one */
} ks_part_kind;

typedef struct {
    ks_part_kind kind;
    const char *name;            /* "pair.1", or "pair.count" of a field that has a name */
    const ks_argument *argument; /* that declares it; of an alias of no array, the target */
    ks_type type;                /* of a number, or of the elements of an address or a view */
    ks_bytes value;              /* of a number */
    size_t array;                /* of an address or a view: its place among the job's arguments */
    uint64_t offset_bytes;
    const ks_view *view; /* its box may be of any size */
    size_t item_count;   /* of a group. Its items follow it, each with all that it holds. */
} ks_part;

typedef struct {
    ks_part *items;
    size_t count;
} ks_parts;

/* Lists each of the job's arguments in order, and after each its items. The result is in arena. */
bool ks_parts_of(const ks_job *job, const ks_value *slots, ks_arena *arena, ks_parts *parts,
                 ks_error *err);

#endif
