"""Which of a script's expressions a job file can hold as they are."""

import ast
import cmath
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

FUNCTIONS = {"abs", "min", "max", "int", "float", "pow", "round"}
NODES = (
    *(ast.Expression, ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.IfExp, ast.Compare, ast.Call),
    *(ast.List, ast.Load, ast.boolop, ast.operator, ast.unaryop),
    *(ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
)


def fits_json(number: complex) -> bool:
    return -(2**63) <= number < 2**63 if isinstance(number, int) else cmath.isfinite(number)


def is_plain(value: Any) -> bool:
    if isinstance(value, np.bool_ | np.integer):
        value = value.item()
    return isinstance(value, str) or (isinstance(value, int | float) and fits_json(value))


def job_value(value: Any) -> bool | int | float | str:
    """Any other value reaches the kernel as its text."""
    if not is_plain(value):
        return str(value)
    own: bool | int | float | str = value.item() if isinstance(value, np.generic) else value
    return own


def fits_job(rule: Any, tune_params: Mapping[str, Sequence[Any]]) -> bool:
    def fits(node: ast.AST) -> bool:
        if isinstance(node, ast.Name):
            return (
                all(map(is_plain, tune_params[node.id]))
                if node.id in tune_params
                else node.id in FUNCTIONS
            )
        return is_plain(node.value) if isinstance(node, ast.Constant) else isinstance(node, NODES)

    if not isinstance(rule, str) or "#" in rule:
        return False
    try:
        return all(map(fits, ast.walk(ast.parse(rule.strip(), mode="eval"))))
    except SyntaxError:  # it may yet be sound once its names are replaced by their values
        return False
