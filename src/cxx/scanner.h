/* Cuts C++ text into preprocessing tokens, one at a time and without allocating. Any bytes will do:
 * those past ASCII count as letters, whatever their encoding. */
#ifndef KS_CXX_SCANNER_H
#define KS_CXX_SCANNER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    KS_TOKEN_END,
    KS_TOKEN_NAME,
    KS_TOKEN_NUMBER,
    KS_TOKEN_QUOTED, /* with its prefix; one that is not closed ends with its line */
    KS_TOKEN_MARK,
    KS_TOKEN_DIRECTIVE, /* a whole line that the preprocessor keeps; never scanned */
} ks_token_kind;

typedef struct {
    const char *at, *end; /* where it lies in the scanned text */
    const char *text;     /* a copy, in a list of tokens; ks_scan leaves it NULL */
    ks_token_kind kind;
    uint8_t spaces;   /* before it */
    uint8_t breaks;   /* line ends before it, at most 2 */
    bool starts_line; /* after a line end that is neither spliced nor in a comment */
    bool expanded;    /* a macro's name met within that macro, which must stay as it is */
} ks_token;

/* The first token at or after `text`, past blanks, comments and spliced line ends. */
ks_token ks_scan(const char *text);

/* Makes the token the one after it, as a loop should: that saves a copy. False at the end. */
bool ks_scan_next(ks_token *token);

bool ks_token_spells(const ks_token *token, const char *text);

/* Where the quoted run that starts at `quote` ends. An unclosed one ends with its line. */
const char *ks_skip_quoted(const char *quote);

/* For the operand of an #include: the length of the name, which starts at token->at + 1, between
 * "" or <>. It is 0 for any other operand. */
size_t ks_header_name_length(const ks_token *token);

/* A letter, a digit, _ or $: a bit for each byte, as this is the scanner's inner loop. */
static inline bool ks_is_name_char(char c)
{
    static const uint64_t bits[] = {0x03ff001000000000, 0x07fffffe87fffffe, UINT64_MAX, UINT64_MAX};
    return bits[(uint8_t)c / 64] >> ((uint8_t)c % 64) & 1;
}

#endif
