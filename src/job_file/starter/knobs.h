/* What a source leaves open: template parameters, and macros that it tests or never defines. */
#ifndef KS_JOB_FILE_STARTER_KNOBS_H
#define KS_JOB_FILE_STARTER_KNOBS_H

#include "cxx/declarations.h"
#include "job_file/words.h"

typedef enum {
    KS_KNOB_NUMBER,
    KS_KNOB_TYPE,
    KS_KNOB_SWITCH, /* tested by #if, or a bool */
    KS_KNOB_FLAG,   /* tested only by #ifdef, so any value turns it on */
} ks_knob_kind;

typedef enum {
    KS_VALUES_GUESSED,
    KS_VALUES_DEFAULT,
    KS_VALUES_TESTED, /* those that #if compares it with */
    KS_VALUES_USED,   /* those of the source's own launches and instantiations */
    KS_VALUES_WARP,   /* 32, for an undefined WARP_SIZE */
} ks_knob_origin;

typedef struct {
    const char *name;
    ks_knob_kind kind;
    ks_knob_origin origin;
    ks_texts offered;  /* the source's values, unless they are guessed */
    const char *fixed; /* C++ for a template argument that is no parameter, such as a functor */
    bool in_template;
    bool is_tested;          /* only an #if tells of it, so a system header may yet define it */
    bool stays_small;        /* its guesses are not doubled */
    const char *block_sizes; /* its values, where it is the size of a block */
} ks_knob;

typedef struct {
    ks_knob items[KS_MOST_ITEMS]; /* more are dropped */
    size_t count;
    int doublings;    /* of the guessed numbers, which start as 1, 2 and 4 */
    bool switches_on; /* 1 comes before 0 */
} ks_knobs;

const ks_knob *ks_knob_named(const ks_knobs *knobs, const char *name); /* or NULL */
bool ks_knobs_add(ks_knobs *knobs, ks_knob knob); /* false if it is there already, or is none */
void ks_knobs_drop(ks_knobs *knobs, const char *name);

/* Adds the macros that have an #ifndef default or that #if tests, if they can change `reach`. */
void ks_knobs_from_conditions(ks_knobs *knobs, const ks_declarations *all, ks_reach reach,
                              ks_arena *arena);

/* Where the source defines `macro` only within an #if, adds what that tests. False if none is new.
 */
bool ks_knobs_add_deciding(ks_knobs *knobs, const ks_declarations *all, const char *macro,
                           ks_arena *arena);

/* Adds a name that a compiler found undefined, unless it is a missing function, type or object, or
 * a variable elsewhere. */
bool ks_knobs_add_undefined(ks_knobs *knobs, const ks_declarations *all, const char *name);

/* An undefined macro such as WIDTH or image_height is the problem's size, not a thing to tune. */
bool ks_knob_is_extent(const ks_knob *knob);
int ks_knob_axis(const ks_knob *knob); /* whose block size it seems, as BLOCK_DIM_Y does; or -1 */

/* Its values in a job, such as "1, 2, 4", and the first of them. */
const char *ks_knob_values(const ks_knobs *knobs, const ks_knob *knob, ks_arena *arena);
const char *ks_knob_first(const ks_knobs *knobs, const ks_knob *knob, ks_arena *arena);

#endif
