/* A function that fails returns NULL. */
#include "expr/parse.h"

#include "expr/lexer.h"

#include <string.h>

typedef struct {
    ks_lexer lexer;
    int brackets, recursion;
    bool failed; /* the first error stands, and ends every loop */
} parser;

typedef enum {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARE,
    LEVEL_BIT_OR,
    LEVEL_BIT_XOR,
    LEVEL_BIT_AND,
    LEVEL_SHIFT,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_SIGN,
    LEVEL_POWER,
} level;

typedef struct {
    const char *symbol;
    ks_term_kind kind;
    level level;
} operation;

static const operation prefixes[] = {
    {"not", KS_TERM_NOT, LEVEL_NOT},
    {"-", KS_TERM_NEGATE, LEVEL_SIGN},
    {"+", KS_TERM_PLUS, LEVEL_SIGN},
    {"~", KS_TERM_INVERT, LEVEL_SIGN},
    {0},
};

static const operation infixes[] = {
    {"or", KS_TERM_OR, LEVEL_OR},
    {"and", KS_TERM_AND, LEVEL_AND},
    {"==", KS_TERM_EQUAL, LEVEL_COMPARE},
    {"!=", KS_TERM_UNEQUAL, LEVEL_COMPARE},
    {"<", KS_TERM_LESS, LEVEL_COMPARE},
    {"<=", KS_TERM_AT_MOST, LEVEL_COMPARE},
    {">", KS_TERM_GREATER, LEVEL_COMPARE},
    {">=", KS_TERM_AT_LEAST, LEVEL_COMPARE},
    {"in", KS_TERM_IN, LEVEL_COMPARE},
    {"not", KS_TERM_NOT_IN, LEVEL_COMPARE},
    {"|", KS_TERM_BIT_OR, LEVEL_BIT_OR},
    {"^", KS_TERM_BIT_XOR, LEVEL_BIT_XOR},
    {"&", KS_TERM_BIT_AND, LEVEL_BIT_AND},
    {"<<", KS_TERM_SHIFT_LEFT, LEVEL_SHIFT},
    {">>", KS_TERM_SHIFT_RIGHT, LEVEL_SHIFT},
    {"+", KS_TERM_ADD, LEVEL_SUM},
    {"-", KS_TERM_SUBTRACT, LEVEL_SUM},
    {"*", KS_TERM_MULTIPLY, LEVEL_PRODUCT},
    {"/", KS_TERM_DIVIDE, LEVEL_PRODUCT},
    {"//", KS_TERM_FLOOR_DIVIDE, LEVEL_PRODUCT},
    {"%", KS_TERM_MODULO, LEVEL_PRODUCT},
    {"**", KS_TERM_POWER, LEVEL_POWER},
    {0},
};

/* Habits from C and from the rest of Python. */
static const char *const advice[][2] = {
    {"&&", "write 'and'"},
    {"||", "write 'or'"},
    {"!", "write 'not'"},
    {"=", "write '==' to compare"},
    {"?", "write 'a if test else b'"},
    {":", "slices, dictionaries and lambdas are not supported"},
    {"{", "a set can only follow 'in'"},
};

static ks_term *parse_level(parser *p, level least);
static ks_term *parse_choice(parser *p);

static bool at(const parser *p, const char *symbol)
{
    return !p->failed && ks_lexer_at(&p->lexer, symbol);
}

static void advance(parser *p)
{
    p->failed = p->failed || !ks_lexer_next(&p->lexer);
}

static bool take(parser *p, const char *symbol)
{
    if (!at(p, symbol))
        return false;
    advance(p);
    return true;
}

static ks_term *unexpected(parser *p, const char *wanted)
{
    const ks_lexer *lexer = &p->lexer;
    if (p->failed)
        return NULL;
    if (lexer->kind == KS_TOKEN_END)
        ks_error_set(lexer->err, KS_BAD_INPUT, "expected %s at the end", wanted);
    else
        ks_error_set(lexer->err, KS_BAD_INPUT, "expected %s but found '%.*s'", wanted,
                     (int)KS_MIN(lexer->end - lexer->start, 40), lexer->start);
    for (size_t i = 0; i < KS_COUNT(advice); i++)
        if (at(p, advice[i][0]))
            ks_error_append(lexer->err, "; %s", advice[i][1]);
    p->failed = true;
    return NULL;
}

static void expect(parser *p, const char *symbol)
{
    if (!take(p, symbol))
        unexpected(p, ks_arena_format(p->lexer.arena, "'%s'", symbol));
}

static void check_depth(parser *p, int depth, int limit, const char *of)
{
    if (depth <= limit || p->failed)
        return;
    ks_error_set(p->lexer.err, KS_BAD_INPUT, "nesting is past the limit of %d %s", limit, of);
    p->failed = true;
}

static void add_kid(parser *p, ks_term *node, ks_term *kid)
{
    if (p->failed || !kid)
        return;
    uint32_t count = node->kid_count;
    if (count != 1 && (count & (count - 1)) == 0) { /* room doubles from 2 */
        ks_term **kids = ks_arena_alloc(p->lexer.arena, KS_MAX(2 * count, 2), sizeof *kids);
        for (uint32_t i = 0; i < count; i++)
            kids[i] = node->kids[i];
        node->kids = kids;
    }
    node->kids[node->kid_count++] = kid;
    node->size += kid->size;
    node->depth = KS_MAX(node->depth, kid->depth + 1);
    check_depth(p, (int)node->depth, KS_EXPR_MAX_DEPTH, "operations");
}

static ks_term *new_node(parser *p, ks_term_kind kind, ks_term *first_kid)
{
    ks_term *node = ks_arena_alloc(p->lexer.arena, 1, sizeof *node);
    *node = (ks_term){.kind = kind, .size = 1};
    add_kid(p, node, first_kid);
    return node;
}

static ks_term *parse_comprehension(parser *p, ks_term *element, bool generator)
{
    ks_term *node = new_node(p, KS_TERM_COMPREHENSION, element);
    node->generator = generator;
    while (take(p, "for")) {
        if (p->lexer.kind != KS_TOKEN_NAME)
            return unexpected(p, "a name");
        ks_value name = p->lexer.value;
        advance(p);
        expect(p, "in");
        ks_term *loop = new_node(p, KS_TERM_FOR, parse_level(p, LEVEL_OR));
        loop->value = name;
        add_kid(p, node, loop);
        while (take(p, "if"))
            add_kid(p, node, parse_level(p, LEVEL_OR));
        check_depth(p, (int)node->kid_count - 1, KS_MAX_LOOPS, "'for' and 'if' clauses");
    }
    return node;
}

/* What follows an opening bracket, as a list. With may_group, (a) is only a, unlike (a,). */
static ks_term *parse_items(parser *p, const char *close, bool may_group)
{
    check_depth(p, ++p->brackets, KS_EXPR_MAX_BRACKETS, "brackets");
    ks_term *list = new_node(p, KS_TERM_LIST, NULL);
    while (!p->failed && !at(p, close)) {
        ks_term *item = parse_choice(p);
        if (list->kid_count == 0 && at(p, "for")) {
            item = parse_comprehension(p, item, *close == ')');
            if (*close != ')')
                list = item;
            else
                add_kid(p, list, item);
            break;
        }
        add_kid(p, list, item);
        if (!take(p, ","))
            break;
        may_group = false;
    }
    expect(p, close);
    p->brackets--;
    if (p->failed)
        return NULL;
    return may_group && list->kid_count == 1 ? list->kids[0] : list;
}

static ks_term *parse_atom(parser *p)
{
    if (take(p, "["))
        return parse_items(p, "]", false);
    if (take(p, "("))
        return parse_items(p, ")", true);
    if (p->failed || (p->lexer.kind != KS_TOKEN_LITERAL && p->lexer.kind != KS_TOKEN_NAME))
        return unexpected(p, "a value");
    ks_term *node =
        new_node(p, p->lexer.kind == KS_TOKEN_NAME ? KS_TERM_NAME : KS_TERM_CONSTANT, 0);
    ks_value name = node->value = p->lexer.value;
    advance(p);
    if (node->kind == KS_TERM_NAME && take(p, "(") && (node = parse_items(p, ")", false))) {
        node->kind = KS_TERM_CALL;
        node->value = name;
    }
    return node;
}

static ks_term *parse_subscripts(parser *p)
{
    ks_term *node = parse_atom(p);
    while (node && take(p, "[")) {
        ks_term *index = parse_choice(p);
        expect(p, "]");
        if (!index)
            return NULL;
        if (node->kind == KS_TERM_NAME && strcmp(node->value.s, "p") == 0 &&
            index->kind == KS_TERM_CONSTANT && index->value.kind == KS_STRING) {
            node->kind = KS_TERM_KEY;
            node->value = index->value;
        } else {
            node = new_node(p, KS_TERM_SUBSCRIPT, node);
            add_kid(p, node, index);
        }
    }
    return node;
}

static const operation *take_operation(parser *p, const operation *table, level least)
{
    for (; table->symbol; table++)
        if (table->level >= least && take(p, table->symbol))
            return table;
    return NULL;
}

static ks_term *parse_comparisons(parser *p, ks_term *left, const operation *op)
{
    ks_term *chain = new_node(p, KS_TERM_CHAIN, left);
    for (; op; op = take_operation(p, infixes, LEVEL_COMPARE)) {
        if (op->kind == KS_TERM_NOT_IN)
            expect(p, "in");
        bool set = op->kind >= KS_TERM_IN && take(p, "{");
        ks_term *right = set ? parse_items(p, "}", false) : parse_level(p, LEVEL_BIT_OR);
        add_kid(p, chain, new_node(p, op->kind, right));
        if (op->level != LEVEL_COMPARE && !p->failed) {
            ks_error_set(p->lexer.err, KS_BAD_INPUT, "'%s' does not apply to a set", op->symbol);
            p->failed = true;
        }
    }
    if (p->failed || chain->kid_count != 2)
        return chain;
    ks_term *single = new_node(p, chain->kids[1]->kind, left);
    add_kid(p, single, chain->kids[1]->kids[0]);
    return single;
}

static ks_term *parse_level(parser *p, level least)
{
    check_depth(p, ++p->recursion, KS_EXPR_MAX_DEPTH, "operations");
    const operation *op = take_operation(p, prefixes, least);
    ks_term *node = op ? new_node(p, op->kind, parse_level(p, op->level)) : parse_subscripts(p);
    while ((op = take_operation(p, infixes, least))) {
        if (op->level == LEVEL_COMPARE) {
            node = parse_comparisons(p, node, op);
            continue;
        }
        node = new_node(p, op->kind, node);
        do
            add_kid(p, node, parse_level(p, op->level == LEVEL_POWER ? LEVEL_SIGN : op->level + 1));
        while (op->level <= LEVEL_AND && take(p, op->symbol));
    }
    p->recursion--;
    return p->failed ? NULL : node;
}

static ks_term *parse_choice(parser *p)
{
    check_depth(p, ++p->recursion, KS_EXPR_MAX_DEPTH, "operations");
    ks_term *node = parse_level(p, LEVEL_OR);
    if (take(p, "if")) {
        node = new_node(p, KS_TERM_CHOICE, node);
        add_kid(p, node, parse_level(p, LEVEL_OR));
        expect(p, "else");
        add_kid(p, node, parse_choice(p));
    }
    p->recursion--;
    return p->failed ? NULL : node;
}

ks_term *ks_term_parse(ks_arena *arena, const char *text, ks_scope scope, ks_error *err)
{
    parser p = {.lexer = {.arena = arena, .err = err, .scope = scope, .end = text}};
    advance(&p);
    ks_term *root = parse_choice(&p);
    if (at(&p, ",")) {
        root = new_node(&p, KS_TERM_LIST, root);
        while (take(&p, ",") && p.lexer.kind != KS_TOKEN_END)
            add_kid(&p, root, parse_choice(&p));
    }
    if (p.lexer.kind != KS_TOKEN_END)
        unexpected(&p, "an operator");
    return p.failed ? NULL : root;
}
