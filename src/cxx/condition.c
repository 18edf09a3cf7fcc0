#include "cxx/condition.h"

#include <stdlib.h>

/* With operands no larger than this, no operator overflows. */
#define LIMIT INT32_MAX

enum { MAX_TOKENS = 2000 }; /* which bounds the recursion */

typedef struct {
    ks_tokens tokens;
    size_t at;
    bool failed;
} parser;

static const char *const levels[] = {"||",    "&&",        "|",     "^",   "&",
                                     "== !=", "< > <= >=", "<< >>", "+ -", "* / %"};

static int64_t choice(parser *p);

static bool accept(parser *p, const char *text)
{
    bool found = ks_tokens_is(p->tokens, p->at, text);
    p->at += found;
    return found;
}

static int64_t checked(parser *p, bool valid, int64_t value)
{
    p->failed = p->failed || !valid || llabs(value) > LIMIT;
    return p->failed ? 0 : value;
}

static int64_t operand(parser *p)
{
    if (accept(p, "!"))
        return !operand(p);
    if (accept(p, "-"))
        return -operand(p);
    if (accept(p, "(")) {
        int64_t value = choice(p);
        return checked(p, accept(p, ")"), value);
    }
    if (p->at >= p->tokens.count)
        return checked(p, false, 0);
    const ks_token *token = &p->tokens.items[p->at++];
    char *end = NULL;
    int64_t value = strtoll(token->text, &end, 0);
    return checked(p, token->kind == KS_TOKEN_NUMBER && !*end, value);
}

static int64_t apply(parser *p, const char *op, int64_t a, int64_t b)
{
    if (op[0] == op[1] && (op[0] == '<' || op[0] == '>')) {
        b = checked(p, a >= 0 && b >= 0 && b < 32, b);
        return p->failed ? 0 : op[0] == '<' ? a << b : a >> b;
    }
    switch (op[0]) {
    case '|':
        return op[1] ? a || b : a | b;
    case '&':
        return op[1] ? a && b : a & b;
    case '^':
        return a ^ b;
    case '=':
        return a == b;
    case '!':
        return a != b;
    case '<':
        return op[1] ? a <= b : a < b;
    case '>':
        return op[1] ? a >= b : a > b;
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    default:
        return b == 0 ? checked(p, false, 0) : op[0] == '/' ? a / b : a % b;
    }
}

static int64_t binary(parser *p, size_t level)
{
    if (level == KS_COUNT(levels))
        return operand(p);
    int64_t value = binary(p, level + 1);
    while (ks_tokens_among(p->tokens, p->at, levels[level])) {
        const char *op = p->tokens.items[p->at++].text;
        int64_t right = binary(p, level + 1);
        value = checked(p, true, apply(p, op, value, right));
    }
    return value;
}

static int64_t choice(parser *p)
{
    int64_t test = binary(p, 0);
    if (!accept(p, "?"))
        return test;
    int64_t yes = choice(p);
    bool complete = accept(p, ":");
    int64_t no = choice(p);
    return checked(p, complete, test ? yes : no);
}

bool ks_condition_value(ks_tokens condition, int64_t *value)
{
    if (condition.count > MAX_TOKENS)
        return false;
    parser p = {.tokens = condition};
    *value = choice(&p);
    return !p.failed && p.at == condition.count;
}

bool ks_condition_decide(ks_tokens condition, bool *truth)
{
    int64_t value = 0;
    bool decided = ks_condition_value(condition, &value);
    *truth = value != 0;
    return decided;
}
