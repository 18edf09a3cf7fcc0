/* Users' text as nothing but text, in Markdown and in its YAML front matter. */
#ifndef KS_FORMATS_EXPORT_MARKDOWN_H
#define KS_FORMATS_EXPORT_MARKDOWN_H

#include "base/buffer.h"

/* For the middle of a line or a table's cell. Control characters become blanks. */
void ks_add_markdown_text(ks_buf *out, const char *text);

void ks_add_yaml_string(ks_buf *out, const char *text); /* quoted, in ASCII, on one line */

#endif
