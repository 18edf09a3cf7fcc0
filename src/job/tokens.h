/* A CUDA source as rough tokens, without running the preprocessor. */
#ifndef KS_JOB_TOKENS_H
#define KS_JOB_TOKENS_H

#include "base/memory.h"

/* Each list has KS_TOKEN_MARGIN empty tokens before and after it, so looking around is safe. */
enum { KS_TOKEN_MARGIN = 8 };

typedef const char *const *ks_token; /* *token is its text: "" past either end */

typedef struct {
    ks_token code;
    ks_token directives; /* each starts with "#" and ends with "\n" */
} ks_tokens;

ks_tokens ks_tokenize(ks_arena *arena, const char *text);

bool ks_token_is(ks_token token, const char *text);
bool ks_token_in(ks_token token, const char *words); /* words has a blank between each two */

/* The token after the group that `token` opens with ( [ or {, or else the next one. */
ks_token ks_token_skip(ks_token token);

/* The tokens from `first` up to `end`, with blanks where two words would otherwise meet. */
const char *ks_tokens_join(ks_arena *arena, ks_token first, ks_token end);

#endif
