"""Works out types. A text file has none, so what an expression does with a column decides how it is read."""

import re
from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from daskeval.expressions.functions import CHOOSERS, FUNCTIONS
from daskeval.expressions.parsing import ISO_TIME, Node, column_name
from daskeval.expressions.types import ValueType
from daskeval.spelling import is_number

NUMBER = ValueType.NUMBER
TEXT = ValueType.TEXT
BOOLEAN = ValueType.BOOLEAN
TIME = ValueType.TIME
INTERVAL = ValueType.INTERVAL

_CAST_TYPES = {
    **dict.fromkeys(exp.DataType.INTEGER_TYPES | exp.DataType.FLOAT_TYPES, NUMBER),
    **dict.fromkeys(exp.DataType.TEXT_TYPES, TEXT),
    **dict.fromkeys(exp.DataType.TEMPORAL_TYPES - {exp.DataType.Type.TIME}, TIME),
    exp.DataType.Type.BOOLEAN: BOOLEAN,
}
_CONDITIONS = (exp.Predicate, exp.Connector, exp.Not, exp.Boolean, exp.RegexpLike)


class Inference:
    """Infers the types of nodes from those that the columns seem to have. None stands for a column of nulls."""

    def __init__(self, columns: Mapping[str, ValueType | None]) -> None:
        self._columns = columns

    def type_of(self, node: Node) -> ValueType:
        """Return the type that a node has where nothing asks for another."""
        return self.shared_type([node])

    def shared_type(self, nodes: Sequence[Node], is_ordered: bool = False) -> ValueType:
        """Choose one type for values that are compared, or chosen among. Columns and quoted values give way."""
        leaves = [leaf for node in nodes for leaf in _outcomes(node) if not isinstance(leaf, exp.Null)]
        texts = [leaf.name for leaf in leaves if leaf.is_string]
        columns = {self._columns[column_name(leaf)] for leaf in leaves if isinstance(leaf, exp.Column)}
        fixed = {self._fixed_type(leaf) for leaf in leaves if not (leaf.is_string or isinstance(leaf, exp.Column))}
        if fixed:
            is_time_beside_number = fixed == {NUMBER} and TIME in columns
            return TIME if is_time_beside_number else _first_of(fixed, (TIME, INTERVAL, NUMBER, BOOLEAN, TEXT))
        if texts:
            return _type_of_texts(texts, columns, is_ordered)
        if is_ordered:
            return _first_of(columns, (TIME, INTERVAL, NUMBER, TEXT, BOOLEAN), NUMBER)
        return _first_of(columns, (TEXT, TIME, INTERVAL, NUMBER, BOOLEAN, ValueType.VECTOR), TEXT)

    def sum_types(self, node: exp.Add | exp.Sub, wanted: ValueType | None = None) -> tuple[ValueType, ...]:
        """Return the types of the left side, the right side and the result of + or -."""
        left = self.type_of(node.left)
        right = self.type_of(node.right)
        if left is INTERVAL and right is INTERVAL:
            return INTERVAL, INTERVAL, INTERVAL
        if left is INTERVAL:
            return INTERVAL, TIME, TIME
        if isinstance(node, exp.Sub) and right is not INTERVAL and (TIME in (left, right) or wanted is INTERVAL):
            return TIME, TIME, INTERVAL
        if right is INTERVAL or left is TIME:
            return TIME, INTERVAL, TIME
        return NUMBER, NUMBER, NUMBER

    def type_to_cast(self, node: exp.Cast, target: ValueType) -> ValueType:
        """Return the type in which a CAST's value is read."""
        own = self.type_of(node.this)
        if isinstance(node, exp.TryCast) and isinstance(node.this, exp.Column):
            is_unix_time = own is NUMBER and target is TIME
            if own not in (BOOLEAN, TIME) and not is_unix_time:
                return TEXT  # as anything else, a bad cell would stop the run
        return target if isinstance(node.this, exp.Column | exp.Literal) else own

    def _fixed_type(self, node: Node) -> ValueType:
        if isinstance(node, _CONDITIONS):
            return BOOLEAN
        if isinstance(node, exp.Add | exp.Sub):
            return self.sum_types(node)[-1]
        if isinstance(node, exp.Cast):
            return cast_type(node) or TEXT
        if isinstance(node, exp.Interval):
            return INTERVAL
        if isinstance(node, exp.Anonymous) and node.name in FUNCTIONS:
            return FUNCTIONS[node.name].result
        return TEXT if isinstance(node, exp.DPipe | exp.Anonymous) else NUMBER


def cast_type(node: exp.Cast) -> ValueType | None:
    return _CAST_TYPES.get(node.to.this)


def is_chooser(node: Node) -> bool:
    """Tell whether a node gives the value of one of its branches."""
    return isinstance(node, exp.Case) or (isinstance(node, exp.Anonymous) and node.name in CHOOSERS)


def _outcomes(node: Node) -> Iterator[Node]:
    """Yield the nodes whose value this one may take."""
    if isinstance(node, exp.Paren):
        branches = [node.this]
    elif isinstance(node, exp.Case):
        branches = [*(when.args["true"] for when in node.args["ifs"]), node.args.get("default") or exp.Null()]
    elif is_chooser(node):
        branches = node.expressions[1:] if node.name == "if" else node.expressions
    else:
        yield node
        return
    for branch in branches:
        yield from _outcomes(branch)


def _type_of_texts(texts: list[str], columns: set[ValueType | None], is_ordered: bool) -> ValueType:
    """Choose the type for quoted values and the columns beside them."""
    if all(re.fullmatch(ISO_TIME, text) for text in texts) and (is_ordered or TEXT not in columns):
        return TIME
    if is_ordered and TIME in columns:
        return TIME
    if is_ordered and (NUMBER in columns or all(map(is_number, texts))):
        return NUMBER
    if columns == {BOOLEAN} and all(text.lower() in ("true", "false") for text in texts):
        return BOOLEAN
    return TEXT


def _first_of(found: set, preferred: Sequence[ValueType], default: ValueType = TEXT) -> ValueType:
    return next((each for each in preferred if each in found), default)
