"""Finds the comparisons of a column with a constant that a condition implies. Stored ranges can rule those out."""

from sqlglot import exp

from daskeval.expressions.literals import constant_text
from daskeval.expressions.parsing import Node, column_name
from daskeval.expressions.translation import ORDERINGS

Bound = tuple[str, str, str]  # a column, an operator and a value
Alternatives = list[list[Bound]]  # a row that meets the condition is within all the bounds of one of these

_OPERATORS = {**ORDERINGS, exp.EQ: "=", exp.NEQ: "!="}
_MIRRORED = str.maketrans("<>", "><")
_MOST_ALTERNATIVES = 256
_DATE_LENGTH = len("2027-01-31")  # CAST cuts a longer text to its day
_ANY_ROW: Alternatives = [[]]


def implied_bounds(node: Node) -> Alternatives:
    alternatives = _alternatives(node)
    return alternatives if len(alternatives) <= _MOST_ALTERNATIVES else _ANY_ROW


def _alternatives(node: Node) -> Alternatives:
    match node:
        case exp.Paren():
            return implied_bounds(node.this)
        case exp.Or():
            return [bounds for part in node.flatten(unnest=False) for bounds in implied_bounds(part)]
        case exp.And():
            rights = implied_bounds(node.right)
            return [left + right for left in implied_bounds(node.left) for right in rights]
        case exp.In():
            return [_bounds(node.this, "=", choice) for choice in node.expressions]
        case exp.Between():
            return [_bounds(node.this, ">=", node.args["low"]) + _bounds(node.this, "<=", node.args["high"])]
        case exp.Binary() if type(node) in _OPERATORS:
            operator = _OPERATORS[type(node)]
            mirrored = operator.translate(_MIRRORED)
            return [_bounds(node.left, operator, node.right) + _bounds(node.right, mirrored, node.left)]
    return _ANY_ROW


def _bounds(column: Node, operator: str, constant: Node) -> list[Bound]:
    is_time = isinstance(constant, exp.Cast) and constant.to.is_type("timestamp", "timestampntz")
    is_date = isinstance(constant, exp.Cast) and constant.to.is_type("date") and len(constant.name) <= _DATE_LENGTH
    value = constant_text(constant.this if is_time or is_date else constant)
    may_be_text = operator == "!=" and constant.is_string  # 7 equals 7.0, but differs from '7.0'
    if not isinstance(column, exp.Column) or not value or may_be_text:
        return []
    return [(column_name(column), operator, value)]
