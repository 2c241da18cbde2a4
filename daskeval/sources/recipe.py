"""Puts conditions and derived columns among an input's steps, each as early as its columns allow."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from daskeval.metrics.asked import metric_columns
from daskeval.options.evaluate import EvaluateSpec
from daskeval.options.reading import ReadSpec
from daskeval.options.table import TableSpec
from daskeval.sources.conditions import Condition
from daskeval.sources.filtering import Filter, ReferenceFlag
from daskeval.sources.names import folded, matching
from daskeval.sources.negatives import NegativeWeights
from daskeval.sources.source import InputPreview
from daskeval.sources.where import FolderTest, Where, in_place_of_where

if TYPE_CHECKING:
    from daskeval.expressions.parsing import Expression


class _DerivedColumn(NamedTuple):
    """The two sides of a `--column`."""

    name: str
    expression: "Expression"

    def must_follow(self, earlier: "_DerivedColumn") -> bool:
        """Tell whether the order of two definitions matters, because one makes a column that the other uses."""
        uses_earlier = folded(earlier.name) in map(folded, [self.name, *self.expression.names])
        return uses_earlier or folded(self.name) in map(folded, earlier.expression.names)


class Recipe:
    """A recipe holds what the options ask of each row. `names` are the columns that the other options name."""

    def __init__(self, spec: ReadSpec, names: Sequence[str]) -> None:
        self._weights = NegativeWeights.of(spec) if isinstance(spec, TableSpec) else None
        rates = [column.name for column in self._weights.reads] if self._weights else []
        self._names = tuple(dict.fromkeys([*names, *rates]))
        self._definitions = list(map(_parse_definition, spec.column))
        self._waiting = [part for text in spec.where for part in Where(text).split()]
        self._added: list[tuple[Where, Condition]] = []
        self._reference: list[Where] = []
        if isinstance(spec, EvaluateSpec) and spec.reference is not None:
            with in_place_of_where("--reference"):
                self._reference = Where(spec.reference).split()
        conditions = [*self._waiting, *self._reference]

        made = [definition.name for definition in self._definitions]
        read = [name for definition in self._definitions for name in definition.expression.names]
        read += metric_columns(spec) if isinstance(spec, TableSpec) else []
        read += [name for where in conditions for name in where.names]
        # The stored or joined columns that must be there, and those that are used if they are.
        self.required = tuple(name for name in self._names if not matching(name, made))
        self.optional = tuple(name for name in dict.fromkeys([*self._names, *read]) if name not in self.required)
        self.words = tuple(word for where in conditions for word in where.words)  # which may be columns too
        self.folder_test = FolderTest([where for where in self._waiting if not self._awaits_definition(where)])

    def add_ready(self, source: InputPreview) -> None:
        """Add the steps whose columns the source has by now."""
        self._add_conditions(source)
        for definition in list(self._definitions):
            waiting = self._definitions[: self._definitions.index(definition)]
            if all(map(source.spelling, definition.expression.names)) and not any(map(definition.must_follow, waiting)):
                self._add_definition(definition, source)
                self._add_conditions(source)

    def finish(self, source: InputPreview) -> None:
        """Add the last steps, now that no more columns will come, and refuse a name that is still not known."""
        self.add_ready(source)
        if self._definitions:
            self._add_definition(self._definitions[0], source)  # which says what it lacks
        self._add_conditions(source, is_last_chance=True)
        source.check_names(self._names)
        for where, condition in self._added:
            where.check_value(condition, source)
        if self._reference:
            source.add(self._reference_flag(source))
        if self._weights:
            source.add(self._weights)

    @in_place_of_where("--reference")
    def _reference_flag(self, source: InputPreview) -> ReferenceFlag:
        every: list[Condition] = []
        for where in self._reference:
            conditions = where.conditions(source, is_last_chance=True)
            where.check_value(conditions[0], source)
            every += conditions
        return ReferenceFlag(Filter(tuple(every)))

    def _add_conditions(self, source: InputPreview, is_last_chance: bool = False) -> None:
        ready: list[Condition] = []
        for where in list(self._waiting):
            conditions = [] if self._awaits_definition(where) else where.conditions(source, is_last_chance)
            if conditions:
                self._waiting.remove(where)
                self._added.append((where, conditions[0]))
                ready += conditions
        if ready:
            held_by_folders = frozenset((folded(key), value) for key, value in self.folder_test.seen)
            texts = {text for condition in ready for text in condition.named_texts}
            known = frozenset((name, text) for name, text in texts if (folded(name), text) in held_by_folders)
            source.add(Filter(tuple(ready), known))

    def _add_definition(self, definition: _DerivedColumn, source: InputPreview) -> None:
        from daskeval.sources.sql import BoundProgram, Derivation

        self._definitions.remove(definition)
        name, expression = definition
        as_named = [other for other in self._names if folded(other) == folded(name)]
        spelling = name if name in as_named else next(iter(as_named), source.spelling(name) or name)
        source.add(Derivation(spelling, BoundProgram.of(expression, source)))

    def _awaits_definition(self, where: Where) -> bool:
        made = {folded(definition.name) for definition in self._definitions}
        return not made.isdisjoint(map(folded, [*where.names, *where.words]))


def _parse_definition(text: str) -> _DerivedColumn:
    from daskeval.expressions.parsing import parse_definition

    return _DerivedColumn(*parse_definition("--column", text, example="margin = price - cost"))
