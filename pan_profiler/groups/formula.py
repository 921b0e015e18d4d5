"""A regression's formula, from its text to a design matrix.

formulaic parses the formula and encodes its terms. It would also evaluate a factor such as
`log(x)` as Python, so it is never asked to: each factor is computed here, from a short list of
functions, and handed over as a finished column.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula as ParsedFormula
from formulaic import SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode, Factor, Term
from scipy import sparse

from pan_profiler._util.arrays import Array
from pan_profiler.errors import InputError, UsageError

Column = Any
"""An array of numbers, or a `pandas.Categorical` of words."""

_LONGEST_FORMULA = 2_000
_HIGHEST_POWER = 4
_MOST_COEFFICIENTS = 500

_TRANSFORMS: dict[str, Callable[[Array], Array]] = {
    "log": np.log,
    "log1p": np.log1p,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
}
FUNCTIONS = (*_TRANSFORMS, "center", "scale", "I", "C")
_OPERATORS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_QUOTED = r"""`[^`]*`|"[^"]*"|'[^']*'"""


@dataclass(frozen=True)
class DesignMatrix:
    """A formula's values, with a row for each row of the data."""

    x: sparse.csr_array
    y: Array
    terms: list[str]
    """formulaic's name for each column of `x`."""
    event: str | None
    """The class that counts as 1, if the outcome is one of two classes."""
    cells: Mapping[str, Array]
    """For each level of a categorical term, by a name for messages, the rows that have it."""


class Formula:
    """A formula such as `age ~ gender + log(followers)`, checked to hold nothing that can run."""

    def __init__(self, text: str) -> None:
        self.outcome, self._terms = _parse(text)
        factors = [self.outcome, *(factor for term in self._terms for factor in term.factors)]
        self._factors = {
            factor.expr: _tree_of(factor)
            for factor in factors
            if factor.eval_method is not Factor.EvalMethod.LITERAL
        }
        self.names = list(
            dict.fromkeys(name for tree in self._factors.values() for name in _names_in(tree))
        )

    def design(self, data: Mapping[str, Column], weights: Array) -> DesignMatrix:
        """The values on `data`, which has a column for each of `names`.

        `weights` say how many authors each row stands for, which `center` and `scale` need.
        """
        columns = {
            expr: _checked(expr, _Evaluator(data, weights).value(tree), len(weights))
            for expr, tree in self._factors.items()
        }
        y, event = _as_outcome(self.outcome.expr, columns[self.outcome.expr])
        cells: dict[str, Array] = {}
        for term in self._terms:
            cells |= _cells_of(term, columns)
        terms = SimpleFormula([Term(map(_as_lookup, term.factors)) for term in self._terms])
        matrix = terms.get_model_matrix(pd.DataFrame(columns), output="sparse", na_action="ignore")
        names = list(matrix.model_spec.column_names)
        return DesignMatrix(sparse.csr_array(matrix.__wrapped__), y, names, event, cells)


def _parse(text: str) -> tuple[Factor, list[Term]]:
    if len(text) > _LONGEST_FORMULA:
        raise UsageError(f"A formula may have at most {_LONGEST_FORMULA:,} characters.")
    # A colon means an interaction, so `input:NAME` is quoted to keep it one name.
    quoted = re.sub(
        rf"{_QUOTED}|(?<![\w.])input:(?:`([^`]*)`|([\w.]+))",
        lambda found: f"`input:{found[1] or found[2]}`" if found.lastindex else found[0],
        text,
    )
    powers = re.findall(r"(?:\*\*|\^)[\s(]*(\d+)", re.sub(_QUOTED, "", quoted))
    if any(int(power) > _HIGHEST_POWER for power in powers):
        raise UsageError(f"A power in a formula may be at most {_HIGHEST_POWER}.")
    try:
        parsed = ParsedFormula(quoted)
    except (FormulaicError, SyntaxError, ValueError, RecursionError) as error:
        cause = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        raise UsageError(
            f"The formula {text!r} cannot be read: {cause}. Put a name with spaces or signs in "
            "`backticks`, and in a shell the formula in single quotes."
        ) from error
    left, right = getattr(parsed, "lhs", None), getattr(parsed, "rhs", None)
    if not (isinstance(left, SimpleFormula) and isinstance(right, SimpleFormula) and len(right)):
        raise UsageError(f"The formula {text!r} is not of the form 'OUTCOME ~ A + B'.")
    factors = [factor for term in left for factor in term.factors]
    if len(factors) != 1 or factors[0].eval_method is Factor.EvalMethod.LITERAL:
        raise UsageError(f"The formula {text!r} needs exactly one outcome, left of the ~.")
    _refuse_lost_terms(DefaultFormulaParser().get_ast(quoted), text)
    if any(factors[0] in term.factors for term in right):
        raise UsageError(f"{factors[0].expr} stands on both sides of the formula.")
    return factors[0], list(right)


def _refuse_lost_terms(tree: object, text: str) -> None:
    """In a formula, `-`, `^` and `*` act on sets of terms, and are no arithmetic.

    Where one of them does nothing, the user meant arithmetic or a name, and part of that is lost.
    """
    nodes = [tree]
    while nodes:
        if not isinstance(node := nodes.pop(), ASTNode):
            continue
        nodes += node.args
        if (symbol := node.operator.symbol) not in ("-", "^", "**", "*", ":"):
            continue
        *others, right = (_terms_of(operand) for operand in node.args)
        left = others[0] if others else []
        if symbol == "-":
            if absent := [term for term in right if term not in left and term.degree]:
                raise _absent_term(absent[0], text)
        elif len(left) == 1 and (left == right or symbol in ("^", "**")):
            written = f"{left[0]}{symbol}{right[0]}"
            power = 2 if left == right else right[0]
            raise UsageError(
                f"In a formula, {written} is only {left[0]} again, since {symbol} makes "
                f"interactions. For a power, write I({left[0]}**{power})."
            )


def _terms_of(operand: Any) -> list[Term]:
    return list(operand.to_terms())


def _absent_term(term: Term, text: str) -> UsageError:
    names = [name for name in re.findall(r"[\w.]+(?:-[\w.]+)+", text) if f"-{term}" in name]
    hint = f"If {names[0]} is one name, write `{names[0]}`, in backticks. " if names else ""
    return UsageError(
        f"The formula subtracts the term {term}, which it does not have. {hint}For a difference "
        "of two numbers, write I(a - b)."
    )


def _tree_of(factor: Factor) -> ast.expr:
    """A factor's syntax tree, in which a name in backticks is a name like any other."""
    if factor.eval_method is Factor.EvalMethod.LOOKUP:
        return ast.Name(factor.expr)
    names: dict[str, str] = {}

    def placeholder(found: re.Match[str]) -> str:
        if not found[0].startswith("`"):
            return found[0]
        names[key := f"_quoted_{len(names)}_"] = found[0][1:-1]
        return key

    try:
        tree = ast.parse(re.sub(_QUOTED, placeholder, factor.expr), mode="eval").body
    except SyntaxError as error:
        raise _not_allowed(factor.expr) from error
    named: ast.expr = _Names(names).visit(tree)
    return named


@dataclass(frozen=True)
class _Names(ast.NodeTransformer):
    """Puts quoted names back, and takes `user.followers` for one name."""

    quoted: Mapping[str, str]

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Name(self.quoted.get(node.id, node.id))

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        owner = self.visit(node.value)
        return ast.Name(f"{owner.id}.{node.attr}") if isinstance(owner, ast.Name) else node


def _names_in(node: ast.expr) -> Iterator[str]:
    """The variables of an expression. This is where anything but the listed forms is refused."""
    match node:
        case ast.Name(name):
            yield name
        case ast.Constant(int() | float() | str()):
            pass
        case ast.UnaryOp(ast.USub(), operand):
            yield from _names_in(operand)
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
            type(op) in _OPERATORS
        ):
            yield from (*_names_in(left), *_names_in(right))
        case ast.Call(ast.Name(function), [argument], []) if function in FUNCTIONS:
            yield from _names_in(argument)
        case ast.Call(
            ast.Name("C"), [argument, ast.Call(ast.Name("Treatment"), [ast.Constant()], [])], []
        ):
            yield from _names_in(argument)
        case _:
            raise _not_allowed(ast.unparse(node))


def _not_allowed(expr: str) -> UsageError:
    return UsageError(
        f"A formula cannot hold {expr!r}. It may hold names, arithmetic, comparisons and the "
        f"functions {', '.join(FUNCTIONS)}. Put a name with spaces or signs in `backticks`."
    )


@dataclass(frozen=True)
class _Evaluator:
    """Computes the expressions that `_names_in` has let through."""

    data: Mapping[str, Column]
    weights: Array

    def value(self, node: ast.expr) -> Column:
        with np.errstate(all="ignore"):  # `_checked` names what is not finite
            match node:
                case ast.Name(name):
                    return self.data[name]
                case ast.Constant(str() as word):
                    return word
                case ast.Constant(int() | float() as number):
                    return np.float64(number)
                case ast.UnaryOp(_, operand):
                    return -self._numbers(operand)
                case ast.Compare(
                    left, [ast.Eq() | ast.NotEq() as op], [ast.Constant(str() as word)]
                ):
                    levels = self._levels(left, word)
                    return _OPERATORS[type(op)](levels, levels.categories[0]).astype(float)
                case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                    return 1.0 * _OPERATORS[type(op)](self._numbers(left), self._numbers(right))
                case ast.Call(ast.Name("C"), [argument, ast.Call(_, [ast.Constant(reference)])]):
                    return self._levels(argument, reference)
                case ast.Call(ast.Name(function), [argument]):
                    return self._called(function, argument)
        raise _not_allowed(ast.unparse(node))

    def _called(self, function: str, argument: ast.expr) -> Column:
        if function == "I":
            return self.value(argument)
        if function == "C":
            return self._levels(argument)
        values = self._numbers(argument)
        if function in _TRANSFORMS:
            return _TRANSFORMS[function](values)
        centred = values - (self.weights * values).sum() / self.weights.sum()
        deviation = np.sqrt((self.weights * centred**2).sum() / (self.weights.sum() - 1))
        return centred / deviation if function == "scale" else centred

    def _numbers(self, node: ast.expr) -> Any:
        if isinstance(values := self.value(node), pd.Categorical | str):
            raise InputError(f"{ast.unparse(node)} holds words, where the formula needs numbers.")
        return values

    def _levels(self, node: ast.expr, first: object = None) -> pd.Categorical:
        """An expression's values as categories, with `first` as the reference if it is given."""
        values = self.value(node)
        if not isinstance(values, pd.Categorical):
            levels = pd.Categorical(np.broadcast_to(values, len(self.weights)))
            values = levels.rename_categories(_without_point_zero)
        if first is None:
            return values
        spelt = {str(level).casefold(): level for level in values.categories}
        level = first if first in values.categories else spelt.get(str(first).casefold())
        if level is None:
            known = ", ".join(map(repr, values.categories[:12]))
            raise InputError(f"{ast.unparse(node)} is never {first!r}. It has {known}.")
        return values.reorder_categories([level, *values.categories.drop(level)])


def _without_point_zero(level: object) -> object:
    return int(level) if isinstance(level, float) and level.is_integer() else level


def _checked(expr: str, column: Column, rows: int) -> Column:
    if isinstance(column, pd.Categorical):
        if len(column.categories) < 2:
            raise InputError(f"{expr} is the same for every author, so it is collinear.")
        return column
    if np.shape(column) != (rows,):
        raise UsageError(f"{expr} in the formula names no trait or column.")
    if not np.isfinite(column).all():
        raise InputError(
            f"{expr} is undefined for some authors, as with a division by 0 or the logarithm of "
            "0. For counts, use log1p."
        )
    return column


def _as_outcome(expr: str, column: Column) -> tuple[Array, str | None]:
    if not isinstance(column, pd.Categorical):
        return column, None
    if len(column.categories) > 2:
        raise InputError(
            f"The outcome {expr} has {len(column.categories)} classes, and may have two. Set one "
            f'against the rest, as in I({expr} == "CLASS").'
        )
    return column.codes.astype(float), str(column.categories[1])


def _cells_of(term: Term, columns: Mapping[str, Column]) -> dict[str, Array]:
    """The rows of each combination of a term's levels. A column of 0 and 1 has two levels."""
    factors = {
        factor.expr: column
        for factor in term.factors
        if (column := columns.get(factor.expr)) is not None
        and (isinstance(column, pd.Categorical) or np.isin(column, (0, 1)).all())
    }
    if not factors:
        return {}
    sizes = [len(getattr(column, "categories", (0, 1))) for column in factors.values()]
    if np.prod(sizes, dtype=float) > _MOST_COEFFICIENTS:
        raise InputError(
            f"{term} has more than {_MOST_COEFFICIENTS} levels, which is too many for the labels."
        )
    groups = pd.DataFrame(factors).groupby(list(factors), observed=True).indices
    return {
        " and ".join(
            f"{name} is {_without_point_zero(level)!r}"
            for name, level in zip(factors, key if isinstance(key, tuple) else [key], strict=True)
        ): rows
        for key, rows in groups.items()
    }


def _as_lookup(factor: Factor) -> Factor:
    if factor.eval_method is Factor.EvalMethod.LITERAL:
        return factor
    return Factor(factor.expr, eval_method="lookup")
