/* Text as people save it. */
#ifndef KS_JOB_FILE_TEXT_FILE_H
#define KS_JOB_FILE_TEXT_FILE_H

#include "base/buffer.h"
#include "base/memory.h"

/* Gives the bytes as they are, but for what NVRTC cannot read: a BOM goes, UTF-16 that has one
 * becomes UTF-8, and lines end in LF. Returns NULL for bytes that are not text, with an error that
 * names no file. */
char *ks_text_clean(ks_arena *arena, ks_bytes bytes, ks_error *err);
char *ks_text_read(ks_arena *arena, const char *path, size_t max_bytes, ks_error *err);

/* For YAML and JSON, whose parsers take only Unicode: a text that is not UTF-8 is read as
 * Windows-1252, and stays as it is if it is not that either. NULL gives NULL.
 *
 * Results files hold the digests of sources in this form too, so it must not change. */
const char *ks_text_as_utf8(ks_arena *arena, const char *text);

#endif
