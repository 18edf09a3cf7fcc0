#ifndef KS_BASE_UTF8_H
#define KS_BASE_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* Gives the bytes in the character that starts a NUL-ended text, or 0 if it is malformed, overlong
 * or a surrogate. */
size_t ks_utf8_decode(const char *text, uint32_t *code);

#endif
