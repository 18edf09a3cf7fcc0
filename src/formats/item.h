/* One row on its way into an export, with the file that it came from. */
#ifndef KS_FORMATS_ITEM_H
#define KS_FORMATS_ITEM_H

#include "formats/source/standalone.h"
#include "store/results.h"
#include "store/scorer.h"

typedef struct {
    const char *path;
    size_t file_number;
    ks_results *results;
    const ks_contents *contents;
    const ks_manifest *manifest;
    ks_scorer *scorer;
    ks_standalone *standalone; /* made on first use */

    size_t index;
    ks_row row;
    const ks_workload *workload;
    const ks_device_info *device; /* with empty texts if it has none */
    const char *workload_key;     /* JOB/WORKLOAD */
    ks_arena arena;               /* emptied for each row */
} ks_item;

bool ks_item_open(ks_item *item, const char *path, size_t file_number, ks_error *err);
void ks_item_close(ks_item *item); /* also after a failed opening */
bool ks_item_read(ks_item *item, size_t index, int parts, ks_error *err);

/* "" when the row has none, NULL on failure. */
const char *ks_item_text(ks_item *item, ks_text_kind kind, ks_error *err);
bool ks_item_variant(ks_item *item, ks_compiled_variant *variant, ks_error *err);

ks_standalone *ks_item_standalone(ks_item *item, bool check_all, ks_error *err);

/* Outside candidates may differ from their job in this. */
ks_language ks_item_language(const ks_item *item, const ks_compiled_variant *variant);

/* Keys made of names and values alone, so that they are the same in any file and on any machine. */
typedef enum {
    KS_KEY_WORKLOAD = 0, /* the job's name, the workload's, and the constants that bind */
    KS_KEY_PARAMS = 1,
    KS_KEY_MODEL = 2,
} ks_key_parts;

ks_key ks_item_key(ks_item *item, int parts);
const char *ks_item_id(ks_item *item, int parts); /* 16 hexadecimal digits of that key */

/* The device's name, which for a CPU says so. */
const char *ks_device_label(const ks_device_info *device, ks_arena *arena);

const char *ks_item_constants_line(ks_item *item); /* "m = 64, n = 32" */

/* Each adds one object. */
void ks_item_json_params(const ks_item *item, ks_buf *out, const char *key);
void ks_item_json_constants(const ks_item *item, ks_buf *out, const char *key);

#endif
