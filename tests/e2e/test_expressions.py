"""The expression language, against Python itself."""

import ast
import json
import math
import random
import subprocess
import warnings

import pytest
from harness import BUILD

NAMES = {"a": 7, "b": -3, "z": 0, "big": 2**62 + 1, "x": 2.5, "t": True, "s": "fé", "v": [3, 1, 2]}
FUNCTIONS = {
    name: getattr(math, name)
    for name in ["ceil", "floor", "sqrt", "log", "log2", "exp", "sin", "cos", "gcd", "prod"]
}


def evaluate(texts, names=NAMES):
    """The value of each, or its error as a ValueError."""
    pairs = [part for name, value in names.items() for part in (name, repr(value))]
    done = subprocess.run(
        [BUILD / "tests" / "evaluate", *pairs],
        input="".join(text + "\n" for text in texts),
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )
    lines = done.stdout.splitlines()
    return [ValueError(line) if line.startswith("error: ") else json.loads(line) for line in lines]


class TooLarge(Exception):
    """Python would take too long, so the case is left out."""


def checked(value):
    if isinstance(value, complex) or (isinstance(value, int) and not -(2**63) <= value < 2**63):
        raise OverflowError
    return list(value) if isinstance(value, tuple) else value


def operate(symbol, left, right):
    if symbol in ("Pow", "LShift") and isinstance(right, int) and right > 999:
        raise TooLarge
    if symbol == "Mod" and isinstance(left, str):
        raise TypeError
    sequence = any(isinstance(side, (str, list)) for side in (left, right))
    large = any(isinstance(side, int) and abs(side) > 999 for side in (left, right))
    if symbol == "Mult" and sequence and large:
        raise TooLarge
    tree = ast.BinOp(ast.Name("l", ast.Load()), getattr(ast, symbol)(), ast.Name("r", ast.Load()))
    return checked(eval(ast.unparse(tree), {"l": left, "r": right}))


class Narrow(ast.NodeTransformer):
    """Makes the two stated differences from Python: 64-bit integers, and tuples as lists."""

    def visit_BinOp(self, node):
        self.generic_visit(node)
        arguments = [ast.Constant(type(node.op).__name__), node.left, node.right]
        return ast.Call(ast.Name("operate", ast.Load()), arguments, [])

    def check(self, node):
        return ast.Call(ast.Name("checked", ast.Load()), [self.generic_visit(node)], [])

    visit_Call = visit_UnaryOp = visit_Tuple = check


def python_value(text):
    scope = {**NAMES, **FUNCTIONS, "math": math, "checked": checked, "operate": operate}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return eval(ast.unparse(Narrow().visit(ast.parse(text, mode="eval"))), scope)
    except (ArithmeticError, LookupError, SyntaxError, TypeError, ValueError) as error:
        return error


def random_list(rng, depth, names):
    def sub(more=()):
        return random_expression(rng, depth - 1, [*names, *more])

    step = rng.choice([1, 2, -1, -3])
    return rng.choice(
        [
            lambda: "v",
            lambda: f"[{sub()}, {sub()}]",
            lambda: f"({sub()}, {sub()}, {sub()})",
            lambda: f"list(range({rng.choice('abz')}, {rng.randint(-6, 9)}, {step}))",
            lambda: f"[{sub('i')} for i in range(b, 3) if ({sub('i')})]",
            lambda: f"[{sub('ij')} for i in v for j in range(i)]",
            lambda: f"sorted([{sub()}, {sub()}, a] + v * 2)",
        ]
    )()


def random_expression(rng, depth, names):
    if depth <= 0:
        literals = ["0", "1", "2", "3", "-5", "12", "0.1", "-1.5", "2.0", "1e3", "True", "False"]
        return rng.choice(["s", "'f'", "big"] if rng.random() < 0.06 else [*names, *literals])

    def sub(more=()):
        return random_expression(rng, depth - rng.randint(1, 2), [*names, *more])

    def items():
        return random_list(rng, depth, names)

    def pick(options):
        return rng.choice(options.split())

    compare = "< <= > >= == !="
    unary = "abs int float bool round ceil math.floor sqrt log log2 exp sin math.cos"
    text = rng.choice(
        [
            lambda: f"{sub()} {pick('+ - * / // % **')} {sub()}",
            lambda: (
                f"{sub()} {pick('+ - * // %')} {sub()} {pick('+ - * / ** << >> & | ^')} {sub()}"
            ),
            lambda: f"{sub()} {pick(compare)} {sub()}",
            lambda: f"{sub()} {pick(compare)} {sub()} {pick(compare)} {sub()}",
            lambda: f"{sub()} {pick('and or')} {sub()} {pick('and or')} {sub()}",
            lambda: f"{pick('- + ~ not')} {sub()}",
            lambda: f"{sub()} if {sub()} else {sub()}",
            lambda: f"{sub()} {rng.choice(['in', 'not in'])} {items()}",
            lambda: f"(({sub()}) in range({rng.randint(-6, 6)}, {pick('a b')}, {pick('1 2 -2')}))",
            lambda: f"{items()}[{rng.randint(-3, 2)}]",
            lambda: f"{items()} {pick(compare + ' +')} {items()}",
            lambda: f"{pick(unary)}({sub()})",
            lambda: f"round({sub()}, {rng.randint(-2, 3)})",
            lambda: f"{pick('min max gcd')}({sub()}, {sub()})",
            lambda: f"{pick('min max len any all')}({items()})",
            lambda: f"{pick('any all max')}({sub('i')} for i in {items()})",
        ]
    )()
    return f"({text})" if rng.random() < 0.6 else text


@pytest.mark.parametrize("seed", range(3))
def test_random_expressions_agree_with_python(seed):
    rng = random.Random(seed)
    texts = [random_expression(rng, rng.randint(1, 4), list("abzxt")) for _ in range(3000)]
    values = 0
    for text, found in zip(texts, evaluate(texts), strict=True):
        try:
            expected = python_value(text)
        except TooLarge:
            continue
        if isinstance(expected, Exception):
            assert isinstance(found, ValueError), text
        else:
            assert repr(found) == repr(expected), text
            values += 1
    assert values > len(texts) / 2


def test_corner_cases_agree_with_python():
    texts = """
        -2**2; 2**-1; 2**3**2; -7 // 2; -7 % 3; 7 % -3; 1 // 0.1; -0.0 % 5; 0 / -5; True + True
        True & False; big / 3; (big + 2) / (big - 7); big == big + 0.0; big > 2.0**62; -1 << 63
        (-2)**63; (2 - big - big) % -1; 1 >> 100; 0 << 100; round(2.5); round(2.675, 2)
        round(25, -1); 0x1f + 0b11 + 0o7 + 1_000; 1.e2 + .5; s[-1]; len(s); s * 2 + 'x'; 'é' in s
        'a' < 'B'; list(s); z and 1 // z; any(6 // i > 1 for i in [1, 0]); 3 > 4 > 1 // z
        [a for a in range(a)]; [[i * j for j in range(i)] for i in v]; sum(v, 10); sum([0.5, 1])
        prod(v); pow(2, 5); math.pow(2, 5); log(8, 2); math.pi; int('12'); float('1e3'); str(x)
        'f' + str(a); a in {1, 7}; (1,); (); 1, 2; [1, 2,]; max(1, 1.0); sorted([1.0, True, 1, 0])
        10**11 in range(10**12); 4.0 in range(5); [0] * -1
    """.replace("\n", ";").split(";")
    texts = [text.strip() for text in texts if text.strip()]
    for text, found in zip(texts, evaluate(texts), strict=True):
        assert repr(found) == repr(python_value(text)), text


def test_names_may_be_odd_or_shadow_functions():
    names = {"GFLOP/s": 6, "GFLOP": 100, "s": 2, "max": 3, "in": 4, "p": 5}
    texts = [
        "GFLOP/s * 2",
        "GFLOP / s",
        "max(max, 1)",
        "p['in'] + p",
        'p["GFLOP/s"]',
        "true, false",
    ]
    assert evaluate(texts, names) == [12, 50.0, 3, 9, 6, [True, False]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a % z", "in 'a % z': division by zero, with a = 7, z = 0"),
        ("bigg + 1", "unknown name 'bigg'; did you mean 'big'?"),
        ("np.ceil(x)", "did you mean 'ceil'?"),
        ("a > 1 && b", "write 'and'"),
        ("a = 1", "write '=='"),
        ("big * 2", "64-bit"),
        ("9223372036854775808", "64-bit"),
        ("1.5f", "'1.5f' is not a number"),
        ("010", "'010' is not a number"),
        ("(a + 1", "expected ')' at the end"),
        ("'open", "closing quote"),
        ("", "expected a value"),
        ("v[3]", "index 3 is outside a list of length 3"),
        ("len()", "takes at least 1 argument, not 0"),
        ("range(x)", "takes integers"),
        ("s < 1", "cannot order a string and an integer"),
    ],
)
def test_errors_say_what_is_wrong(text, words):
    assert words in str(evaluate([text])[0])


def test_limits_are_named():
    cases = {
        "9**9**9": "limit of 64-bit",
        "range(10**12)": "limit of 2097152 items",
        "[i for i in range(10**12)]": "limit of 2097152 items",
        "'ab' * 10**12": "limit of 2097152 items",
        "(" * 10000 + "1" + ")" * 10000: "limit of 100 brackets",
        "-" * 10000 + "1": "limit of 500 operations",
        "a" + "+a" * 10000: "limit of 500 operations",
        "v" + "[v" * 10000: "limit of 500 operations",
        "1" + " " * 2**20: "limit of 1048576 bytes",
        "[[0] * 10**6] * 10**6": "limit of 256 MiB",
        "[0 for i in range(10**6) for j in range(10**6) if i < 0 < j + j + j]": "100000000 steps",
    }
    for words, found in zip(cases.values(), evaluate(cases), strict=True):
        assert words in str(found)
    assert evaluate(["len([2 * i for i in range(2**20)])"]) == [2**20]
