"""Decides whether a `--where` is a single comparison, whose value needs no quotes, or SQL."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from daskeval.errors import InputError
from daskeval.expressions import ValueType
from daskeval.sources.comparisons import ColumnComparison, parse_comparison
from daskeval.sources.conditions import Condition, FolderKeys
from daskeval.sources.names import absent_column, folded
from daskeval.sources.source import InputPreview
from daskeval.spelling import is_number

if TYPE_CHECKING:
    from daskeval.expressions.parsing import Expression

_MAKES_SQL = re.compile(r"(^|\s)(and|or|not|in)\s|[,()]", re.IGNORECASE)
_MAY_BE_SQL = re.compile(r"(^|\s)(is|i?like|between|case|[-+*/%])\s|['\"`]|\|\||::", re.IGNORECASE)
_PLAIN_NAME = re.compile(r"[^\W\d][\w. ]*")
_ORDERED: dict[ValueType | None, str] = {ValueType.NUMBER: "numbers", ValueType.TIME: "dates like 2027-01-31"}
_WORD = re.compile(r"[^\W\d][\w.]*")


@contextmanager
def in_place_of_where(option: str) -> Iterator[None]:
    """Make errors name another option, whose condition is read as that of --where is."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error).replace("--where", option)) from None


class Where:
    """One `--where`, or a part of its SQL.

    Only the columns tell `team = Black and White` from `label = guess and is_sure`.
    """

    def __init__(self, text: str, part: "Expression | None" = None) -> None:
        self.text = text
        self._part = part
        self.comparison = None if part else parse_comparison(text)
        if self.comparison is None:
            self._parsed()  # so that a mistake shows before any file is opened

    def _parsed(self) -> "Expression":
        from daskeval.expressions.parsing import parse

        return self._part or parse("--where", self.text)

    def split(self) -> list["Where"]:
        """Return the parts that AND joins in what is surely SQL, so that each can apply once its own columns exist."""
        is_sql = self.comparison is None or (_MAKES_SQL.search(self._bare_value) and self._has_sound_start)
        return [Where(self.text, part) for part in self._parsed().split()] if is_sql else [self]

    @property
    def _has_sound_start(self) -> bool:
        """Whether, as SQL, it has a part that tests the compared column alone, as `n = 1 AND is_new` does."""
        if self.comparison is None or self._sql is None:
            return False
        return any(part.names == [self.comparison.column] for part in self._sql.split())

    @cached_property
    def _sql(self) -> "Expression | None":
        """The text as SQL, or None if it has a mistake."""
        try:
            return self._parsed()
        except InputError:
            return None

    @cached_property
    def _bare_value(self) -> str:
        """The comparison's value, unless that is quoted, a number, a date or a boolean."""
        comparison = self.comparison
        is_bare = comparison and comparison.is_text and self.text.rstrip().endswith(comparison.value)
        return comparison.value if comparison and is_bare else ""

    @cached_property
    def _is_plain(self) -> bool:
        """Whether it is a comparison with no sign of SQL."""
        if self.comparison is None or not _PLAIN_NAME.fullmatch(self.comparison.column):
            return False
        parts = self.comparison.column, self._bare_value
        return not any(signs.search(part) for signs in (_MAKES_SQL, _MAY_BE_SQL) for part in parts)

    @cached_property
    def names(self) -> list[str]:
        """The columns that it may read."""
        compared = [self.comparison.column] if self.comparison else []
        return compared if self._is_plain or self._sql is None else [*self._sql.names, *compared]

    @property
    def words(self) -> list[str]:
        """The words of a bare value, which may turn out to name columns."""
        return list(filter(None, [self._bare_value, *_WORD.findall(self._bare_value)]))

    def may_hold(self, keys: FolderKeys) -> bool:
        """Tell whether it may hold for the rows of a folder. The keys are spelt as `names` are."""
        comparison = self.comparison
        if comparison and comparison.column in keys and (self._is_plain or not self._bare_value):
            key = keys[comparison.column]
            has_signs = self._bare_value and not _PLAIN_NAME.fullmatch(comparison.value)
            may_be_arithmetic = has_signs and (comparison.is_order or is_number(key or ""))
            return bool(may_be_arithmetic) or comparison.may_hold_for(key)
        if self._is_plain or self._sql is None:
            return True
        from daskeval.sources.sql import may_hold

        return may_hold(self._sql, keys)

    def conditions(self, source: InputPreview, is_last_chance: bool) -> Sequence[Condition]:
        """Return what it asks of a source's rows, or nothing if it must wait for more columns."""
        comparison = self._comparison_in(source)
        if comparison and self._is_meant(comparison, source, is_last_chance):
            return [comparison]
        if (comparison or not self._is_plain) and self._has_sql_columns(source):
            return self._sql_conditions(source)
        if not is_last_chance:
            return []
        if comparison and self._may_be_one_text(comparison, source):
            return [comparison.replace(is_doubtful=True)]
        if self.comparison and self._is_plain and comparison is None:
            raise absent_column(source.origin, self.comparison.column, [*source.columns, *source.folder_keys])
        return self._sql_conditions(source)

    def check_value(self, condition: Condition, source: InputPreview) -> None:
        """Refuse a bare value that may be meant as a column, or that would be ordered among numbers as a text."""
        value = self._bare_value
        if not (value and isinstance(condition, ColumnComparison)):
            return
        other = source.spelling(value)
        if other and len({source.apparent_type(name) for name in (condition.column, other)} - {None}) <= 1:
            column = value if _WORD.fullmatch(value) else f'"{value}"'
            raise InputError(
                f"In --where {self.text!r}, {value} may be a text or a column. "
                f"Write '{value}' for the text, or ({column}) for the column."
            )
        holds = _ORDERED.get(source.apparent_type(condition.column)) if condition.is_order else None
        if holds:
            raise InputError(
                f"{source.origin}: column {condition.column!r} holds {holds}, but --where compares it with {value!r}. "
                "Give one of those, or a column in brackets."
            )

    def _comparison_in(self, source: InputPreview) -> ColumnComparison | None:
        column = source.spelling(self.comparison.column) if self.comparison else None
        return self.comparison.replace(column=column) if self.comparison and column else None

    def _is_meant(self, comparison: ColumnComparison, source: InputPreview, is_last_chance: bool) -> bool:
        """Tell whether a comparison with one of the source's columns is surely no SQL."""
        value = self._bare_value
        if not value or _WORD.fullmatch(value):
            return True
        if _MAKES_SQL.search(value):
            return False
        if source.apparent_type(comparison.column) in (ValueType.NUMBER, ValueType.TIME, ValueType.BOOLEAN):
            if comparison.is_order or " " in value:
                return False
        elif not _MAY_BE_SQL.search(value):
            return True
        return self._sql is None or (is_last_chance and not self._has_sql_columns(source))

    def _may_be_one_text(self, comparison: ColumnComparison, source: InputPreview) -> bool:
        """Tell whether what fails as SQL may be a value like `Trinidad and Tobago`."""
        if comparison.is_order or source.apparent_type(comparison.column) not in (ValueType.TEXT, None):
            return False
        return not (self._has_sound_start or any(map(source.spelling, self.words)))

    def _has_sql_columns(self, source: InputPreview) -> bool:
        return self._sql is not None and all(map(source.spelling, self._sql.names))

    def _sql_conditions(self, source: InputPreview) -> list[Condition]:
        """Give each part that AND joins a condition of its own, since one on a single column is much quicker."""
        from daskeval.sources.sql import SqlCondition

        return [SqlCondition.of(part, source) for part in self._parsed().split()]


class FolderTest:
    """Tells which folders may hold rows that meet some conditions, and remembers the keys that it has seen."""

    def __init__(self, conditions: Sequence[Where], ignored: Sequence[str] = ()) -> None:
        self.conditions = conditions
        self.joins_keys = any(len(set(where.names)) > 1 for where in conditions)
        self._ignored = ignored
        self.seen: set[tuple[str, str | None]] = set()
        self._verdicts: dict[object, bool] = {}

    def __call__(self, keys: FolderKeys) -> bool:
        return all(self._may_hold(where, keys) for where in self.conditions)

    def without(self, keys: Sequence[str]) -> "FolderTest":
        """Return the test that pays no heed to these keys."""
        return FolderTest(self.conditions, keys)

    def _may_hold(self, where: Where, keys: FolderKeys) -> bool:
        stored = [key for key in keys if key not in self._ignored]
        by_name = {folded(key): keys[key] for key in stored}
        known = {name: by_name[folded(name)] for name in where.names if folded(name) in by_name}
        question = where, *known.items()
        if question not in self._verdicts:
            self.seen.update(known.items())
            self._verdicts[question] = not known or where.may_hold(known)
        return self._verdicts[question]
