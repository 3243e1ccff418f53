"""Arithmetic in Python's syntax, with no attributes, loops or imports, so its time is bounded by its length."""

import ast
import difflib
import math
import operator
import threading
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from simpleeval import DEFAULT_OPERATORS, EvalWithCompoundTypes, FunctionNotDefined, InvalidExpression, NameNotDefined

from .design import Value

MAX_CHARACTERS = 1000
MAX_LIST_LENGTH = 64
MAX_MAGNITUDE = 1e12
DECIMALS = 9  # so that two ways to one number agree, and a cached mesh is found again

_MATH = ("sqrt", "hypot", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "radians", "degrees", "floor", "ceil")
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in (min, max, abs, int, float)},
    "round": lambda number, digits=None: round(float(number), digits),
    **{name: getattr(math, name) for name in (*_MATH, "exp", "log")},
}
CONSTANTS: dict[str, Value] = {"pi": math.pi, "tau": math.tau, "true": True, "false": False}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv},
    **{ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: math.pow},
}
_LOGIC = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn, ast.Not, ast.USub, ast.UAdd)
_SYNTAX = (
    *(ast.Constant, ast.Name, ast.Load, ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.And, ast.Or, ast.Compare, ast.IfExp),
    *(ast.Call, ast.Subscript, ast.List, ast.Tuple, ast.Dict, *_ARITHMETIC, *_LOGIC),
)
_ADVICE = {ast.Attribute: "write names bare, as width or sin(a)", ast.BitXor: "write ** for a power"}


class ExpressionError(ValueError):
    pass


def _on_numbers(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply(left: Any, right: Any) -> Any:
        if not (isinstance(left, int | float) and isinstance(right, int | float)):
            raise TypeError("arithmetic works on numbers, not on text or lists")
        return operation(left, right)

    return apply


_evaluator = EvalWithCompoundTypes(
    {kind: DEFAULT_OPERATORS[kind] for kind in _LOGIC} | {kind: _on_numbers(do) for kind, do in _ARITHMETIC.items()}
)
_evaluator.functions = FUNCTIONS
_lock = threading.Lock()


@lru_cache(4096)
def _parsed(text: str) -> tuple[ast.expr, frozenset[str]]:
    if len(text) > MAX_CHARACTERS:
        raise ExpressionError(f"longer than the limit of {MAX_CHARACTERS:,} characters")
    try:
        tree = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ExpressionError(f"not an expression: {getattr(error, 'msg', error)}") from None
    nodes = list(ast.walk(tree))
    for node in nodes:
        if not isinstance(node, _SYNTAX):
            raise ExpressionError(_ADVICE.get(type(node), f"an expression can't hold a {type(node).__name__}"))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    return tree, frozenset(node.id for node in nodes if isinstance(node, ast.Name) and node not in called)


def names_in(text: str) -> frozenset[str]:
    """Empty for what is no expression."""
    try:
        return _parsed(text)[1]
    except ExpressionError:
        return frozenset()


def evaluate(text: str, names: Mapping[str, Value]) -> Value:
    tree, used = _parsed(text)
    # Also those in a branch that is not taken, which would fail only at another setting.
    for name in sorted(used.difference(names, CONSTANTS)):
        close = difflib.get_close_matches(name, names, n=1)
        raise ExpressionError(f"{name} is not defined" + (f"; did you mean {close[0]}?" if close else ""))
    try:
        with _lock:
            _evaluator.names = {name: names[name] if name in names else CONSTANTS[name] for name in used}
            return checked(_evaluator.eval(text, tree))
    except (FunctionNotDefined, NameNotDefined):
        raise ExpressionError(f"the only functions are {', '.join(FUNCTIONS)}") from None
    except KeyError as error:
        raise ExpressionError(f"there is no entry for {error}") from None
    except (InvalidExpression, ArithmeticError, ValueError, TypeError, IndexError, RecursionError) as error:
        raise ExpressionError(str(error)) from None


def checked(value: Any) -> Value:
    """As a number, a truth value, a word or a flat list of numbers."""
    if isinstance(value, list | tuple):
        if len(value) > MAX_LIST_LENGTH or not all(isinstance(entry, int | float) for entry in value):
            raise ExpressionError(f"a list holds numbers, and at most {MAX_LIST_LENGTH}")
        return tuple(map(_number, value))
    if not isinstance(value, str | int | float):
        raise ExpressionError("expected a number, a word or a list of numbers")
    return value if isinstance(value, str) else _number(value)


def _number(value: float) -> float:
    if not abs(value) <= MAX_MAGNITUDE:
        raise ExpressionError(f"the result is not a number within {MAX_MAGNITUDE:g}")
    return round(value, DECIMALS) + 0.0 if isinstance(value, float) else value
