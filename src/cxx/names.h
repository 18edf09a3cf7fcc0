/* The names that some C++ text can mention, for telling which macros it cannot see. Every doubt is
 * settled in favour of "it can". Starts as {0}. */
#ifndef KS_CXX_NAMES_H
#define KS_CXX_NAMES_H

#include "base/buffer.h"
#include "base/map.h"

typedef struct {
    ks_map words;
    bool pastes;       /* it has ##, so it can also mention what its words join into */
    ks_buf uses;       /* pairs of keys: a macro, then a word or a ## in its definition */
    bool open;         /* it includes a file that a macro names, so it can mention anything */
    uint64_t checksum; /* of all its texts, in any order */
    ks_buf includes;   /* the files that it includes, each ended by a NUL */
} ks_names;

void ks_names_scan(ks_names *names, const char *text);
void ks_names_free(ks_names *names);

/* Scans into `library` all that `own` includes from these folders, and all that those include.
 * Its ## then count only if `own` mentions a macro that leads to one. */
void ks_names_follow(const ks_names *own, const char *const *folders, size_t folder_count,
                     ks_names *library);

bool ks_names_has(const ks_names *names, const char *word);

/* Whether the preprocessor can meet `name` in a text and the library headers that it includes. */
bool ks_names_can_see(const ks_names *own, const ks_names *library, const char *name);

#endif
