"""Which of a script's expressions a job file can hold as they are."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

FUNCTIONS = {"abs", "min", "max", "int", "float", "pow", "round"}
NODES = (
    *(ast.Expression, ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.IfExp, ast.Compare, ast.Call),
    *(ast.List, ast.Load, ast.boolop, ast.operator, ast.unaryop),
    *(ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
)


def is_plain(value: Any) -> bool:
    return isinstance(value, bool | int | float | str | np.bool_ | np.integer | np.float64)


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

    return isinstance(rule, str) and all(map(fits, ast.walk(ast.parse(rule.strip(), mode="eval"))))
