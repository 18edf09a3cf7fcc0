/* A view's rules made concrete, and held against its array and CUDA's limits. */
#ifndef KS_VARIANT_VIEW_RULES_H
#define KS_VARIANT_VIEW_RULES_H

#include "variant/plan.h"

enum { KS_MAX_CHOICE_WORDS = 4 };

/* The first word is the default. */
typedef struct {
    const char *key;
    const char *words[KS_MAX_CHOICE_WORDS];
} ks_choice_words;

extern const ks_choice_words ks_view_choices[KS_CHOICE_COUNT];

/* A size may also be a plain number: 128 for 128B, and 0 for none. */
bool ks_choice_find(const ks_choice_words *choice, const char *word, size_t *index, ks_error *err);

/* The view starts offset_bytes into the array. Its box is left to ks_box_check. */
bool ks_view_eval(const ks_argument *argument, const ks_plan_buffer *array, uint64_t offset_bytes,
                  const ks_value *slots, ks_arena *arena, ks_view *view, ks_error *err);

/* Whether CUDA can copy a tensor map's box at once. True of other views. */
bool ks_box_check(const ks_argument *argument, const ks_view *view, ks_error *err);

#endif
