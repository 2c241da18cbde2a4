"""A metric that is written as arithmetic on SQL's aggregates, such as `saved = sum(model.prediction * amount)`."""

import re
from functools import cached_property, lru_cache

import numpy as np
import polars as pl
from sqlglot import exp

from daskeval.batches import Column, Kind
from daskeval.expressions import ValueType, functions
from daskeval.expressions.parsing import Expression, Node, column_name, parse_definition
from daskeval.expressions.program import Program
from daskeval.metrics.catalogue import CATALOGUE, MetricDefinition
from daskeval.metrics.group_stats import Estimate, GroupStats
from daskeval.metrics.own.definition import OwnFormula, own_definition, own_estimate, totals
from daskeval.metrics.own.roles import Roles
from daskeval.record import Record
from daskeval.spelling import class_name, is_number
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.terms import RowTerm, TermExtreme, TermTotals
from daskeval.tasks import NamedColumn, Task

_SIGNS = {"max": 1, "min": -1}
_AGGREGATES = ("sum", "avg", "count", *_SIGNS)
_OTHER_NAMES = {"mean": "avg", "average": "avg", "log": "ln or log10"}
_MODEL_ROLES = {"model.score": "score", "model.prediction": "prediction"}
_MAKES_NULLS = re.compile(r"\b(case|nullif|if|try_cast|null|count(?=\s*\([^*]))\b", re.IGNORECASE)
_EQUALITY_TESTS = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.If)
_SKIPPED = "rows whose term is undefined, as 0 / 0 is, are skipped"
_CANNOT_MERGE = "cannot be put together from parts of the rows. A formula takes sum, avg, count, min and max."


class _Parsed(Record):
    """A formula, taken apart."""

    name: str
    whole: Expression
    outer: Expression  # with a column in the place of each aggregate, named by its position
    calls: list[tuple[str, int]]  # each aggregate's function, and the position of its argument among the terms
    terms: list[Expression]


@lru_cache(256)
def _parsed(text: str) -> _Parsed:
    name, whole = parse_definition("--metric", text, example="covered = avg(units <= q90)")
    if isinstance(whole.node, exp.Column) and whole.node.name in CATALOGUE:
        raise whole.mistake(whole.node, "A built-in metric keeps its own name. List it by that name alone.")
    calls: list[tuple[str, int]] = []
    terms: list[Node] = []

    def set_aside(node: Node) -> Node:
        if isinstance(node, exp.Window):
            raise whole.mistake(node, f"A window {_CANNOT_MERGE}")
        if isinstance(node, exp.Column):
            raise whole.mistake(node, "A column has a value in each row. Put it within sum, avg, min or max.")
        if not isinstance(node, exp.Anonymous) or node.name in functions.NAMES:
            return node
        term = _term_of(whole, node)
        if term not in terms:
            terms.append(term)
        calls.append((node.name, terms.index(term)))
        return exp.column(str(len(calls) - 1))

    outer = whole.node.transform(set_aside)
    for name in filter(_role, _tested_for_null(whole.node, by_count=False)):
        problem = (
            "This is never null, as such a row follows --missing. Test the column itself, or fill it with --column."
        )
        raise whole.mistake(whole.place_of(name), problem)
    if not calls:
        raise whole.mistake(whole.node, "A formula needs an aggregate: sum, avg, count, min or max.")
    return _Parsed(name, whole, whole.replace(node=outer), calls, [whole.replace(node=term) for term in terms])


def _term_of(whole: Expression, call: exp.Anonymous) -> Node:
    """What an aggregate takes of each row. A count is a sum of ones."""
    if call.name in _OTHER_NAMES:
        raise whole.mistake(call, f"There is no function {call.name} here. Write {_OTHER_NAMES[call.name]}.")
    if call.name not in _AGGREGATES or call.find(exp.Distinct):
        spelt = f"{call.name}(DISTINCT)" if call.name in _AGGREGATES else call.name
        raise whole.mistake(call, f"{spelt} is no function of one value, and {_CANNOT_MERGE}")
    if len(call.expressions) != 1:
        raise whole.mistake(call, f"{call.name} takes one expression on a row.")
    argument: Node = call.expressions[0]
    for inner in argument.find_all(exp.Anonymous):
        if inner.name in functions.AGGREGATES:
            raise whole.mistake(inner, f"{inner.name} within {call.name} {_CANNOT_MERGE}")
    if call.name != "count":
        return argument
    return exp.Literal.number(1) if isinstance(argument, exp.Star) else exp.not_(exp.paren(argument).is_(exp.null()))


class _SqlTerm(RowTerm):
    """One of a formula's terms, with the types that its names have in the input."""

    text: str
    position: int
    roles: Roles
    named: tuple[NamedColumn, ...]

    def __repr__(self) -> str:
        return f"Term({self.text!r}, {self.position})"

    @cached_property
    def _respelt_classes(self) -> set[str]:
        """The classes that the term can meet in another spelling, as it does 1 in `model.prediction = 'True'`."""
        names = _parsed(self.text).terms[self.position].names
        has_named_classes = "prediction" in map(_role, names) and self.roles.prediction is ValueType.TEXT
        return set(filter(is_number, self.roles.classes)) if has_named_classes else set()

    def _as_class(self, text: str) -> str:
        return class_name(text) if class_name(text) in self._respelt_classes else text

    @cached_property
    def _expression(self) -> Expression:
        def respell(node: Node) -> Node:
            if node.is_string and isinstance(node.parent, _EQUALITY_TESTS):
                node.set("this", self._as_class(node.name))
            return node

        term = _parsed(self.text).terms[self.position]
        return term.replace(node=term.node.transform(respell))

    @cached_property
    def _program(self) -> Program:
        expression = self._expression
        types = {each.name: each.type for each in self.named}
        for name in filter(_role, expression.names):
            if _role(name) not in self.roles.types:
                problem = f"This needs one --{_role(name)} for each row. Give that, or name the columns themselves."
                raise expression.mistake(expression.place_of(name), problem)
            types[name] = self.roles.types[_role(name)]
        self._check_places_of_scores()
        program = Program.of(expression, types, ValueType.NUMBER)
        for name, wanted in program.operands:
            if _role(name) and wanted is ValueType.TEXT and types[name] is not wanted:
                problem = "This is a number, and a positive class is 1. Compare it with a number or a condition."
                raise expression.mistake(expression.place_of(name), problem)
        return program

    def _check_places_of_scores(self) -> None:
        places = len(self.roles.classes)
        for column in self._expression.node.find_all(exp.Column):
            if _role(column_name(column)) != "score":
                continue
            is_indexed = isinstance(column.parent, exp.Bracket) and column.arg_key == "this"
            if is_indexed and self.roles.score is not ValueType.VECTOR:
                raise self._expression.mistake(column, "This is one number, the positive class's. Leave out the [ ].")
            place = column.parent.expressions[0] if column.parent and is_indexed else None
            is_in_range = place is not None and (not place.is_int or 1 <= abs(int(place.to_py())) <= places)
            if self.roles.score is ValueType.VECTOR and not is_in_range:
                problem = f"This has a score for each class. Take one, from model.score[1] to model.score[{places}]."
                raise self._expression.mistake(column, problem)

    @cached_property
    def _columns(self) -> dict[tuple[str, ValueType], Column]:
        spellings = {each.name: each.spelling for each in self.named}
        tested = _tested_for_null(_parsed(self.text).whole.node)
        return {
            (name, wanted): Column(spellings[name], Kind.OPERAND, type=wanted, may_be_null=name in tested)
            for name, wanted in self._program.operands
            if not _role(name)
        }

    @property
    def columns(self) -> list[Column]:
        of_roles = [column for name, _ in self._program.operands for column in self.roles.columns(_role(name))]
        return [*self._columns.values(), *of_roles]

    def values(self, rows: Predictions) -> np.ndarray:
        operands = [self._operand(rows, *operand) for operand in self._program.operands]
        return self._program.floats(operands, len(rows))

    def _operand(self, rows: Predictions, name: str, wanted: ValueType) -> pl.Series:
        if _role(name):
            return pl.Series(self.roles.values(rows, _role(name)))
        values = pl.Series(rows.columns[self._columns[name, wanted]])
        if wanted is ValueType.TEXT and self._respelt_classes:
            return values.replace({text: self._as_class(text) for text in values.drop_nulls().unique()})
        return values


def _role(name: str) -> str:
    """The role that a name stands for, or else an empty one."""
    return _MODEL_ROLES.get(name.lower(), "")


def _tested_for_null(formula: Node, by_count: bool = True) -> set[str]:
    """The columns whose nulls the formula deals with itself, which therefore are no missing values."""
    tested = [node.this for node in formula.find_all(exp.Is) if isinstance(node.expression, exp.Null)]
    for call in formula.find_all(exp.Anonymous):
        if call.name in ("coalesce", "ifnull"):
            tested += call.expressions[:-1]
        if call.name == "count" and by_count:
            tested += call.expressions
    return {column_name(column) for node in tested for column in node.find_all(exp.Column)}


class _SqlFormula(OwnFormula):
    """A formula, which is known by its text."""

    text: str

    @property
    def columns(self) -> list[str]:
        return [name for name in _parsed(self.text).whole.names if not _role(name)]

    @cached_property
    def _outer(self) -> Program:
        outer = _parsed(self.text).outer
        return Program.of(outer, dict.fromkeys(outer.names, ValueType.NUMBER), ValueType.NUMBER)

    @property
    def is_mean(self) -> bool:
        """Whether it is avg(e) or sum(e) / count(*)."""
        parsed = _parsed(self.text)
        shape = parsed.outer.node.unnest().sql().replace('"', ""), [function for function, _ in parsed.calls]
        counts_rows = parsed.terms[parsed.calls[-1][1]].node.is_number
        return shape == ("0", ["avg"]) or (shape == ("0 / 1", ["sum", "count"]) and counts_rows)

    def __call__(self, stats: GroupStats) -> Estimate:
        parsed = _parsed(self.text)
        terms = [_term(self.text, position, stats.task) for position in range(len(parsed.terms))]
        sums = {
            position: totals(stats, terms[position]) for function, position in parsed.calls if function not in _SIGNS
        }
        aggregates = []
        for function, position in parsed.calls:
            if function in _SIGNS:
                extreme = TermExtreme(terms[position], _SIGNS[function])
                aggregates.append(extreme.values(stats.table(extreme)))
            else:
                aggregates.append(_aggregate(function, sums[position], stats.scale))
        operands = [pl.Series(aggregates[int(name)], nan_to_null=True) for name, _ in self._outer.operands]
        value = self._outer.floats(operands, len(aggregates[0]))

        skips = np.any([each.skipped > 0 for each in sums.values()], axis=0)
        is_mean_of_term = self.is_mean and (len(parsed.calls) == 1 or not skips.any())
        estimate = own_estimate(value, list(sums.values()), is_mean_of_term)
        if skips.any() and not _MAKES_NULLS.search(self.text):
            return estimate.replace(caveat=(skips[:, None], _SKIPPED))
        return estimate


def _aggregate(function: str, sums: TermTotals, scale: float) -> np.ndarray:
    """As in SQL, a sum of no rows is null, and their count is 0."""
    if function == "avg":
        return np.asarray(sums.total / sums.weight)
    return np.where((sums.weight > 0) | (function == "count"), scale * sums.total, np.nan)


@lru_cache(1024)
def _term(text: str, position: int, task: Task) -> _SqlTerm:
    names = _parsed(text).terms[position].names
    return _SqlTerm(text, position, Roles.of(task), tuple(each for each in task.named_columns if each.name in names))


@lru_cache(256)
def formula_metric(text: str) -> MetricDefinition:
    """The metric that 'NAME = FORMULA' defines. One that could not be merged is refused."""
    parsed = _parsed(text)
    formula = _SqlFormula(text)
    has_extreme = any(function in _SIGNS for function, _ in parsed.calls)
    return own_definition(
        parsed.name,
        formula,
        description=text.partition("=")[2].strip(),
        interval=None if has_extreme else "jackknife",
        is_mean=formula.is_mean,
        reads_model=any(map(_role, parsed.whole.names)),
    )
