"""Checks an expression, and writes it again as SQL in which Polars has no type left to guess.

Left alone, Polars wraps integers round, holds `NaN > 0` true, and computes with decimals where it sees `0.5`.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlglot import exp

from daskeval.errors import suggestion
from daskeval.expressions import functions
from daskeval.expressions.casts import cast_text
from daskeval.expressions.inference import BOOLEAN, INTERVAL, NUMBER, TEXT, TIME, Inference, cast_type, is_chooser
from daskeval.expressions.literals import constant_text, fits_32_bits, is_whole, quoted, spell_constant
from daskeval.expressions.parsing import Expression, Mistake, Node, column_name
from daskeval.expressions.types import Operand, ValueType

ORDERINGS = {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
EQUALITIES = {exp.EQ: "=", exp.NEQ: "!=", exp.NullSafeEQ: "IS NOT DISTINCT FROM", exp.NullSafeNEQ: "IS DISTINCT FROM"}
_COMPARISONS = ORDERINGS | EQUALITIES
_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.IntDiv: "//", exp.Mod: "%"}
_SQL_TYPES = {NUMBER: "DOUBLE", TEXT: "TEXT", BOOLEAN: "BOOLEAN", TIME: "TIMESTAMP"}
_NULLS = _SQL_TYPES | {NUMBER: "BIGINT"}
_ARGUMENT_COUNTS = {"if": 3, "nullif": 2, "ifnull": 2}
_ONE_ROW = "but an expression sees one row at a time."
_UNITS = "Write ts + INTERVAL '9 hours', extract(epoch FROM ts), or (stop - start) / INTERVAL '1 second'."
_CHANGES = "This changes from run to run, so the result could not be repeated."


class Sql(NamedTuple):
    """A piece of SQL for Polars."""

    text: str
    type: ValueType
    is_whole: bool = False  # Polars holds it as an integer
    for_floats: str | None = None  # a cheaper text that does for float arithmetic: unwidened, or with NaN for null

    def __str__(self) -> str:
        return self.text


class Translator:
    """Translates one expression. It calls the operands c0, c1 and so on, in the order in which it meets them.

    `integers` has the SQL type of each column that arrives as integers. Which operands there are never depends on it.
    """

    def __init__(
        self, expression: Expression, columns: Mapping[str, ValueType | None], integers: Mapping[str, str]
    ) -> None:
        self._expression = expression
        self._types = Inference(columns)
        self._integers = integers
        self.operands: list[Operand] = []
        self.named_texts: list[tuple[str, str]] = []  # each column that is matched against a text, with that text

    def translate(self, wanted: ValueType | None) -> Sql:
        node = self._expression.node
        self._refuse_other_rows(node)
        wanted = wanted or self._types.type_of(node)
        return self._operand(node, wanted) if isinstance(node, exp.Column) else self._as(node, wanted)

    def _refuse_other_rows(self, root: Node) -> None:
        for node in root.walk():
            if isinstance(node, exp.Window):
                raise self._mistake(node, f"A window needs other rows, {_ONE_ROW}")
            if isinstance(node, exp.Query):
                raise self._mistake(node, f"A subquery needs other rows, {_ONE_ROW} To use a table, --join it.")
            if isinstance(node, exp.CurrentDate | exp.CurrentTime | exp.CurrentTimestamp):
                raise self._mistake(node, _CHANGES)
            if not isinstance(node, exp.Anonymous) or node.name in functions.NAMES:
                continue
            if node.name in functions.AGGREGATES:
                raise self._mistake(node, f"{node.name} needs many rows, {_ONE_ROW}")
            if node.name in functions.VOLATILE:
                raise self._mistake(node, _CHANGES)
            raise self._mistake(node, f"There is no function {node.name}. {suggestion(node.name, functions.NAMES)}")

    def _as(self, node: Node, wanted: ValueType) -> Sql:
        """Translate a node where a value of some type is needed."""
        sql = self._translated(node, wanted)
        if sql.type is BOOLEAN and wanted is NUMBER:
            return Sql(f"CAST({sql} AS BIGINT)", NUMBER, is_whole=True)
        if sql.type is not wanted:
            raise self._mistake(node, f"This is {sql.type}, where {wanted} is needed. Convert it with CAST.")
        return sql

    def _translated(self, node: Node, wanted: ValueType) -> Sql:
        if constant_text(node) is not None:
            return self._constant(node, wanted)
        if is_chooser(node):
            return self._case(node, wanted) if isinstance(node, exp.Case) else self._choice(node, wanted)
        match node:
            case exp.Paren():
                return self._as(node.this, wanted)
            case exp.Column():
                return self._widened(node, wanted)
            case exp.Null():
                return Sql(f"CAST(NULL AS {_NULLS.get(wanted, 'INTERVAL')})", wanted, is_whole=wanted is NUMBER)
            case exp.Interval() if isinstance(node.this, exp.Literal):
                return Sql(f"INTERVAL {quoted(node.this.name + ' ' + node.text('unit').lower())}", INTERVAL)
            case exp.Cast():
                return self._cast(node)
            case exp.Anonymous() if node.name == "concat":
                return Sql(f"concat({_listed([self._spelt(each) for each in node.expressions])})", TEXT)
            case exp.Anonymous():
                return self._call(node, node.name, node.expressions)
            case exp.Pow():
                return self._call(node, "pow", [node.this, node.expression])
            case exp.Extract():
                return self._call(node, "date_part", [exp.Literal.string(node.name.lower()), node.expression])
            case exp.DayOfWeek():
                return self._call(node, "dayofweek", [node.this])
            case exp.DPipe():
                return Sql(f"({self._spelt(node.this)} || {self._spelt(node.expression)})", TEXT)
            case exp.Bracket() if len(node.expressions) == 1:
                vector = self._as(node.this, ValueType.VECTOR)
                return _without_nan(f"{vector}[{self._as(node.expressions[0], NUMBER)}]")
            case exp.Neg():
                number = self._as(node.this, NUMBER)
                return Sql(f"(-{number})", NUMBER, number.is_whole)
            case exp.Binary() if type(node) in _ARITHMETIC:
                return self._arithmetic(node, wanted)
        return Sql(f"({self._condition(node)})", BOOLEAN)

    def _condition(self, node: Node) -> str:
        negation = "NOT " if node.args.get("negate") else ""
        match node:
            case exp.Boolean():
                return node.sql()
            case exp.Not():
                return f"NOT {self._as(node.this, BOOLEAN)}"
            case exp.And() | exp.Or():
                return _connected(node.key, [self._as(part, BOOLEAN).text for part in node.flatten(unnest=False)])
            case exp.Is(expression=exp.Null()):
                return f"{self._as(node.this, self._types.type_of(node.this))} IS {negation}NULL"
            case exp.Is(expression=exp.Boolean()):
                return f"{self._as(node.this, BOOLEAN)} IS {negation}{node.expression.sql()}"
            case exp.Like() | exp.ILike():
                return f"{self._as(node.this, TEXT)} {negation}{node.key} {self._as(node.expression, TEXT)}"
            case exp.RegexpLike():
                return self._call(node, "regexp_like", [node.this, node.expression]).text
            case exp.Between() if not node.args.get("symmetric"):
                value, low, high = self._compared([node.this, node.args["low"], node.args["high"]], is_ordered=True)
                return f"{value} >= {low} AND {value} <= {high}"
            case exp.In() if node.expressions:
                return self._membership(node.this, node.expressions)
            case exp.EQ():
                return self._membership(node.this, [node.expression])
            case exp.Binary() if type(node) in _COMPARISONS:
                left, right = self._compared([node.this, node.expression], is_ordered=type(node) in ORDERINGS)
                return f"{left} {_COMPARISONS[type(node)]} {right}"
        raise self._mistake(node, "An expression cannot hold this kind of SQL.")

    def _membership(self, node: Node, choices: Sequence[Node]) -> str:
        value, *others = self._compared([node, *choices], is_ordered=False)
        are_plain = value.type is TEXT or all(each.is_whole for each in (value, *others))
        if len(others) > 1 and are_plain:
            tests = [f"{value} IN ({_listed(others)})"]
        elif len(others) > 1 and all(is_whole(each.text) for each in others):
            tests = [f"{_as_double(value)} IN ({', '.join(f'{each}e0' for each in others)})"]
        else:  # IN would not round a number to the type of the column
            tests = [f"{value} = {other}" for other in others]
        if isinstance(node, exp.Column) and any(other.text == "''" for other in others):
            tests.append(f"{value} IS NULL")  # which is how an empty text is read
        return _connected("OR", tests)

    def _compared(self, nodes: Sequence[Node], is_ordered: bool) -> list[Sql]:
        """Translate values that are compared. A column beside constants keeps its width, which they are rounded to."""
        if type(nodes[0]) in _COMPARISONS:
            raise self._mistake(nodes[0], "Comparisons cannot be chained. Join them with AND, or use BETWEEN.")
        shared = self._types.shared_type(nodes, is_ordered)
        variables = [node for node in nodes if constant_text(node) is None]
        if len(variables) != 1 or not isinstance(variables[0], exp.Column):
            return [self._as(node, shared) for node in nodes]
        column = variables[0]
        if shared is TEXT and not is_ordered:
            self.named_texts += [(column_name(column), node.name) for node in nodes if node.is_string and node.name]
        return [self._operand(column, shared) if node is column else self._as(node, shared) for node in nodes]

    def _arithmetic(self, node: exp.Binary, wanted: ValueType) -> Sql:
        operator = _ARITHMETIC[type(node)]
        types = self._types.sum_types(node, wanted) if isinstance(node, exp.Add | exp.Sub) else (NUMBER,) * 3
        if operator == "/" and self._types.type_of(node.right) is INTERVAL:
            types = INTERVAL, INTERVAL, NUMBER
        left = self._as(node.left, types[0])
        right = self._as(node.right, types[1])
        if types[0] is not NUMBER:
            return Sql(f"({left} {operator} {right})", types[2])
        if left.is_whole and right.is_whole and operator != "/":  # an overflow fails in the cast, and does not wrap
            return Sql(f"CAST(CAST({left} AS HUGEINT) {operator} {right} AS BIGINT)", NUMBER, is_whole=True)
        # NaN passes through arithmetic as null does. Polars computes nullif's value twice, so a nest of them explodes.
        first = f"CAST({left.for_floats or left} AS DOUBLE)"
        if operator == "//":
            return _without_nan(f"trunc({first} / nullif({right}, 0))")
        return _without_nan(f"({first} {operator} {right.for_floats or right})")

    def _call(self, node: Node, name: str, arguments: Sequence[Node]) -> Sql:
        function = functions.FUNCTIONS[name]
        most = len(function.parameters)
        if not most - function.optional <= len(arguments) <= most:
            raise self._mistake(node, f"{name} takes {', then '.join(function.parameters)}.")
        values = list(map(_as_double, map(self._as, arguments, function.parameters)))
        optional = "".join(f", {value}" for value in values[most - function.optional :])
        text = (
            function.template.format(*values, optional=optional) if function.template else f"{name}({_listed(values)})"
        )
        if function.result is not NUMBER:
            return Sql(text, function.result)
        if function.is_whole == "always":
            return Sql(f"CAST({text} AS BIGINT)", NUMBER, is_whole=True)
        if function.is_whole == "like its argument" and values[0].is_whole:
            return Sql(text, NUMBER, is_whole=True)
        return _without_nan(f"CAST({text} AS DOUBLE)")

    def _choice(self, node: Node, wanted: ValueType) -> Sql:
        arguments = node.expressions
        count = _ARGUMENT_COUNTS.get(node.name, max(len(arguments), 2))
        if len(arguments) != count:
            raise self._mistake(node, f"{node.name} needs {count} arguments.")
        tests = [self._as(arguments[0], BOOLEAN)] if node.name == "if" else []
        values = [self._branch(argument, wanted) for argument in arguments[len(tests) :]]
        return Sql(f"{node.name}({_listed([*tests, *values])})", wanted, all(value.is_whole for value in values))

    def _case(self, node: exp.Case, wanted: ValueType) -> Sql:
        whens = node.args["ifs"]
        if node.this is None:
            tests = [self._as(when.this, BOOLEAN).text for when in whens]
        else:
            tests = [self._membership(node.this, [when.this]) for when in whens]
        values = [self._branch(when.args["true"], wanted) for when in whens]
        otherwise = node.args.get("default")
        default = self._branch(otherwise, wanted) if otherwise else Sql("NULL", wanted, is_whole=True)
        branches = " ".join(f"WHEN {test} THEN {value}" for test, value in zip(tests, values, strict=True))
        return Sql(f"(CASE {branches} ELSE {default} END)", wanted, all(each.is_whole for each in (*values, default)))

    def _branch(self, node: Node, wanted: ValueType) -> Sql:
        """Translate a value that may be chosen. A constant takes the others' width, unless it would lose digits."""
        sql = self._as(node, wanted)
        numeral = constant_text(node.unnest()) if wanted is NUMBER else None
        if numeral is None or fits_32_bits(numeral):
            return sql
        return sql._replace(text=f"CAST({sql} AS {'HUGEINT' if sql.is_whole else 'DOUBLE'})")

    def _cast(self, node: exp.Cast) -> Sql:
        target = cast_type(node)
        if target is None:
            raise self._mistake(node, "CAST gives BIGINT, DOUBLE, TEXT, BOOLEAN, DATE or TIMESTAMP.")
        if target is TEXT:
            return self._spelt(node.this)
        value = self._as(node.this, self._types.type_to_cast(node, target))
        is_integer = node.to.this in exp.DataType.INTEGER_TYPES
        sql_type = "BIGINT" if is_integer else _SQL_TYPES[target]
        is_strict = not isinstance(node, exp.TryCast)
        if value.type is TEXT:
            text = cast_text(value.text, sql_type, is_strict)
        elif value.type is target or {value.type, target} == {NUMBER, BOOLEAN}:
            text = f"{'CAST' if is_strict else 'TRY_CAST'}({value} AS {sql_type})"
        else:
            raise self._mistake(node, f"CAST cannot tell the unit in which {value.type} is {target}. {_UNITS}")
        if target is NUMBER and not is_integer:
            return _without_nan(text)
        return Sql(f"date_trunc('day', {text})" if node.to.is_type("date") else f"({text})", target, is_integer)

    def _spelt(self, node: Node) -> Sql:
        """Translate a value of any type as text, spelt as a slice would be."""
        own = TEXT if isinstance(node, exp.Column | exp.Literal) else self._types.type_of(node)
        sql = self._as(node, own)
        if own is TEXT:
            return sql
        return Sql(rf"regexp_replace(CAST({sql} AS TEXT), '( 00:00:00)?\.0+$', '')", TEXT)

    def _constant(self, node: Node, wanted: ValueType) -> Sql:
        text = constant_text(node) or ""
        try:
            return Sql(spell_constant(text, wanted), wanted, is_whole=wanted is NUMBER and is_whole(text))
        except ValueError as error:
            raise self._mistake(node, str(error)) from None

    def _widened(self, column: exp.Column, wanted: ValueType) -> Sql:
        """Widen integers. Floats keep their width until they are computed with, so 0.7 in 32 bits stays 0.7."""
        sql = self._operand(column, wanted)
        if not sql.is_whole:
            return sql
        return sql._replace(text=f"CAST({sql} AS {self._integers[column_name(column)]})", for_floats=sql.text)

    def _operand(self, column: exp.Column, wanted: ValueType) -> Sql:
        operand = Operand(column_name(column), wanted)
        if operand not in self.operands:
            self.operands.append(operand)
        return Sql(f"c{self.operands.index(operand)}", wanted, wanted is NUMBER and operand.name in self._integers)

    def _mistake(self, node: Node, problem: str) -> Mistake:
        return self._expression.mistake(node, problem)


def _without_nan(text: str) -> Sql:
    return Sql(f"nullif({text}, CAST('NaN' AS DOUBLE))", NUMBER, for_floats=text)


def _as_double(sql: Sql) -> Sql:
    """Widen a float, and leave any other value as it is."""
    return sql._replace(text=f"CAST({sql} AS DOUBLE)") if sql.type is NUMBER and not sql.is_whole else sql


def _connected(connector: str, tests: Sequence[str]) -> str:
    """Join tests with AND or OR in a balanced tree, since Polars plans a long chain very slowly."""
    if len(tests) == 1:
        return tests[0]
    half = len(tests) // 2
    return f"({_connected(connector, tests[:half])}) {connector} ({_connected(connector, tests[half:])})"


def _listed(values: Sequence[Sql]) -> str:
    return ", ".join(map(str, values))
