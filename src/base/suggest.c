#include "base/suggest.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 64, MOST_LISTED = 48 };

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edits from a to b, where swapping two neighbours is one edit and case is none. */
static size_t distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST_NAME);
    size_t columns = strnlen(b, LONGEST_NAME);
    size_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                best = KS_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = KS_MIN(best, cost[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                best = KS_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

size_t ks_name_index(const char *name, const char *const *known, size_t count)
{
    size_t i = 0;
    while (i < count && !(known[i] && strcmp(known[i], name) == 0))
        i++;
    return i;
}

const char *ks_nearest_name(const char *name, const char *const *known, size_t count)
{
    const char *nearest = NULL;
    size_t bound = strlen(name) / 3 + 2;
    for (size_t i = 0; i < count; i++) {
        size_t edits = known[i] ? distance(name, known[i]) : bound;
        if (edits < bound) {
            bound = edits;
            nearest = known[i];
        }
    }
    return nearest;
}

void ks_error_suggest(ks_error *err, const char *name, const char *const *known, size_t count)
{
    const char *nearest = ks_nearest_name(name, known, count);
    if (nearest) {
        ks_error_append(err, "; did you mean '%s'?", nearest);
        return;
    }
    size_t listed = 0;
    for (size_t i = 0; i < count && listed <= MOST_LISTED; i++) {
        if (!known[i])
            continue;
        ks_error_append(err, "%s%s",
                        listed ? ", " : "; known names: ", listed < MOST_LISTED ? known[i] : "...");
        listed++;
    }
}
