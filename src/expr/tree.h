/* Private to expr/: the tree of a parsed expression, and the state of one evaluation. */
#ifndef KS_EXPR_TREE_H
#define KS_EXPR_TREE_H

#include "base/value.h"
#include "expr/scope.h"

enum { KS_MAX_LOOPS = 32 }; /* `for` clauses that are open at once */

typedef enum {
    KS_TERM_CONSTANT,
    KS_TERM_SLOT,
    KS_TERM_LOCAL, /* the variable of an enclosing `for` */
    KS_TERM_NAME,  /* becomes one of the three above when names are resolved */
    KS_TERM_KEY,   /* p["name"]: becomes a slot */
    KS_TERM_LIST,
    KS_TERM_CALL,
    KS_TERM_SUBSCRIPT,
    KS_TERM_CHOICE,        /* kids: then, test, otherwise */
    KS_TERM_CHAIN,         /* kids: an operand, then comparisons that each hold their right side */
    KS_TERM_COMPREHENSION, /* kids: the element, then KS_TERM_FOR and conditions, in order */
    KS_TERM_FOR,
    KS_TERM_AND,
    KS_TERM_OR,
    KS_TERM_NOT,
    KS_TERM_NEGATE,
    KS_TERM_PLUS,
    KS_TERM_INVERT,
    /* Arithmetic. */
    KS_TERM_ADD,
    KS_TERM_SUBTRACT,
    KS_TERM_MULTIPLY,
    KS_TERM_DIVIDE,
    KS_TERM_FLOOR_DIVIDE,
    KS_TERM_MODULO,
    KS_TERM_POWER,
    KS_TERM_SHIFT_LEFT,
    KS_TERM_SHIFT_RIGHT,
    KS_TERM_BIT_AND,
    KS_TERM_BIT_OR,
    KS_TERM_BIT_XOR,
    /* Comparisons. */
    KS_TERM_EQUAL,
    KS_TERM_UNEQUAL,
    KS_TERM_LESS,
    KS_TERM_AT_MOST,
    KS_TERM_GREATER,
    KS_TERM_AT_LEAST,
    KS_TERM_IN,
    KS_TERM_NOT_IN,
} ks_term_kind;

typedef struct {
    const ks_value *slots;
    ks_arena *scratch;
    ks_error *err;
    uint64_t steps_left, bytes_left;
    ks_value *locals; /* KS_MAX_LOOPS of them */
} ks_machine;

/* Where a generator may stop, so that `any` and `all` short-circuit. */
typedef enum { KS_STOP_NEVER, KS_STOP_AT_TRUE, KS_STOP_AT_FALSE } ks_stop;

enum { KS_MAX_ARGUMENTS = 1 << 16 };

typedef struct ks_function {
    const char *name;
    uint32_t least_args, most_args;
    bool (*call)(ks_machine *m, const struct ks_function *self, const ks_value *args, size_t count,
                 ks_value *out);
    double (*real)(double); /* for those that differ only in a function of the C library */
    ks_term_kind op;        /* or only in an operator */
    ks_stop stop;
} ks_function;

typedef struct ks_term {
    ks_term_kind kind;
    uint32_t index; /* of a slot or a local */
    ks_value value; /* a constant, or a name as a string */
    struct ks_term **kids;
    uint32_t kid_count;
    uint32_t size, depth; /* of the tree from here down */
    bool generator;       /* a comprehension without square brackets */
    ks_stop stop;
    const ks_function *function;
} ks_term;

static inline bool ks_is_integer(ks_value value)
{
    return value.kind == KS_INT || value.kind == KS_BOOL;
}

static inline bool ks_is_number(ks_value value)
{
    return value.kind <= KS_BOOL;
}

static inline bool ks_truth(ks_value value)
{
    if (ks_is_integer(value))
        return value.i != 0;
    if (value.kind == KS_FLOAT)
        return value.f != 0;
    return value.kind == KS_STRING ? value.s[0] != '\0' : value.count > 0;
}

static inline const char *ks_kind_name(ks_value value)
{
    static const char *const names[] = {"an integer", "a float", "a boolean", "a string", "a list"};
    return names[value.kind];
}

#define ks_eval_fail(m, ...) ks_fail((m)->err, KS_BAD_INPUT, __VA_ARGS__)

#endif
