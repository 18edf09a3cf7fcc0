/* Another tuner's JSON file, plain or gzipped: a few small keys and one long collection of entries.
 * Entries are parsed one at a time, and a file that stops short keeps those that are whole.
 * Jansson parses each value, and we only find where they lie: given the whole file, it would refuse
 * it for one NaN or a missing bracket, and Kernel Tuner leaves both. */
#ifndef KS_FORMATS_IMPORT_TUNER_FILE_H
#define KS_FORMATS_IMPORT_TUNER_FILE_H

#include "base/buffer.h"

#include <jansson.h>

typedef struct {
    json_t *keys;   /* an object of all keys but the collection */
    int kind;       /* which of `collections` it has, or -1 */
    bool is_markup; /* it is no JSON at all, but XML or the like */
    size_t entry_count;
    bool interrupted; /* it lacks its closing brackets */
    bool torn;        /* and its last entry, which is left out, is cut short */

    /* The rest is the reader's own. */
    const char *path;
    ks_buf text;
    const char *at; /* how far the outline has got */
    struct ks_span *entries;
    size_t entry_capacity;
} ks_tuner_file;

/* `collections` are the keys under which entries may lie, as an object or as an array. */
bool ks_tuner_file_open(ks_tuner_file *file, const char *path, const char *const *collections,
                        size_t count, ks_error *err);
void ks_tuner_file_close(ks_tuner_file *file); /* also after a failed opening */

/* A new reference to an object, or NULL. Python's NaN and Infinity come as null. */
json_t *ks_tuner_file_entry(const ks_tuner_file *file, size_t index, ks_error *err);

/* Puts the file and the entry's line before err's message. */
void ks_tuner_file_blame(const ks_tuner_file *file, size_t index, ks_error *err);

#endif
