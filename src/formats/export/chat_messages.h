/* What ksweep itself says in a conversation. All of it comes from what the file recorded. */
#ifndef KS_FORMATS_EXPORT_CHAT_MESSAGES_H
#define KS_FORMATS_EXPORT_CHAT_MESSAGES_H

#include "formats/export/export_row.h"
#include "language/language.h"

/* The hardware, the software and the harness. */
void ks_chat_setting(ks_buf *out, ks_export_row *item, const ks_language *language);

/* What became of an attempt: its status, its time and the start of its log. */
bool ks_chat_verdict(ks_buf *out, ks_export_row *item, ks_error *err);

/* A block of Markdown that no text can end early. */
void ks_add_fenced(ks_buf *out, const char *fence, const char *code);

#endif
