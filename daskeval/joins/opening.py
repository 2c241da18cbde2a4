"""Opens an input with its joined tables, and decides which column comes from which."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from hashlib import blake2b
from typing import Any

import pyarrow as pa

from daskeval.batches import Column, Kind
from daskeval.errors import InputError
from daskeval.joins.inputs import JoinedInput, leave_out_unnamed, stored_type, take_judgements
from daskeval.joins.join import Join, Preference, Window
from daskeval.joins.keys import KeyColumns
from daskeval.joins.requests import JoinRequest, parse_joins, parse_span
from daskeval.joins.step import JoinStep
from daskeval.joins.table import value_column, without_dictionary
from daskeval.options.evaluate import EvaluateSpec
from daskeval.options.joining import JoinSpec
from daskeval.options.reading import ReadSpec
from daskeval.sources import Source, open_source
from daskeval.sources.blocks import Notation
from daskeval.sources.names import absent_column, matching
from daskeval.sources.opening import open_stored
from daskeval.sources.recipe import Recipe
from daskeval.sources.values.buffers import is_text, plain
from daskeval.sources.where import in_place_of_where
from daskeval.storage import redacted

_FOR_ALL_TABLES = ("encoding", "quoting", "names", "temp_dir")  # of the options for reading


@contextmanager
def open_joined(
    given: Any,
    spec: JoinSpec,
    *,
    names: Sequence[str],
    label: Sequence[str] = (),
    query: str | None = None,
    named_only: bool = False,
) -> Iterator[JoinedInput]:
    """Open an input as `open_source` does. With a `query`, a table that has the label may hold judgements.

    Unless `named_only`, every column of a joined table is added but its key, and only the named ones of the label's.
    """
    requests = parse_joins(spec)
    with ExitStack() as cleanup:
        if not requests:
            yield JoinedInput(cleanup.enter_context(open_source(given, spec, names=names, named_only=named_only)))
            return
        opener = _Opener(spec, requests, Recipe(spec, names), named_only, cleanup)
        opened = opener.open(given)
        if not named_only:
            leave_out_unnamed(opened, label, opener.names)
        if query is not None:
            take_judgements(opened, label[0], query)
        _check_unmatched(spec, opened.joins)
        yield opened


class _Opener:
    """An opener opens the tables in turn. A name goes to the first of them that has it."""

    def __init__(
        self, spec: JoinSpec, requests: list[JoinRequest], recipe: Recipe, named_only: bool, cleanup: ExitStack
    ) -> None:
        self._spec = spec
        self._requests = requests
        self._recipe = recipe
        self._named_only = named_only
        self._cleanup = cleanup
        self._span = parse_span(spec.within) if spec.within else None
        self._preferred_by = spec.earliest or spec.latest
        self._in_every_table = spec.model_patterns if isinstance(spec, EvaluateSpec) else []
        keys = [key for request in requests for key in request.keys]
        times = [self._span.time] if self._span else []
        words = [word for word in recipe.words if "*" not in word]
        self.names = tuple(dict.fromkeys([*recipe.required, *recipe.optional, *words, *keys, *times]))

    def open(self, given: Any) -> JoinedInput:
        source = open_stored(given, self._spec, self._recipe, (), self.names, self._named_only)
        opened = JoinedInput(self._cleanup.enter_context(source))
        for request in self._requests:
            self._recipe.add_ready(source)
            source.check_names(request.keys)
            with in_place_of_where("--join-where"):
                table = self._open_table(request, source)
            self._check_letter_case(request, opened, table)
            opened.tables[request.name] = table
            source.add(_step(self._join(request, opened, table), table))
        self._check_names(opened)
        self._recipe.finish(source)
        fingerprints = [each.fingerprint for each in (source, *opened.tables.values())]
        source.fingerprint = _digest(fingerprints)
        return opened

    def _open_table(self, request: JoinRequest, source: Source) -> Source:
        shared = {name: getattr(self._spec, name) for name in _FOR_ALL_TABLES}
        spec = ReadSpec(where=request.where, **shared)
        recipe = Recipe(spec, request.joined_keys)
        wanted = self._sought(source)
        wanted += filter(None, [self._span.joined_time if self._span else None, self._preferred_by])
        optional = (*recipe.optional, *(request.own_name(name) or name for name in wanted))
        table = open_stored(request.given, spec, recipe, recipe.required, optional, self._named_only, request.number)
        self._cleanup.enter_context(table)
        recipe.finish(table)
        return table

    def _sought(self, source: Source) -> list[str]:
        """Return the names and patterns that the next table may match."""
        return [name for name in self.names if name in self._in_every_table or not source.has(name)]

    def _check_letter_case(self, request: JoinRequest, opened: JoinedInput, table: Source) -> None:
        """Refuse a name that is exactly this table's, but that an earlier table would take in another letter case."""
        earlier = [name for each in (opened.source, *opened.tables.values()) for name in _stored_names(each)]
        for name in (*self._recipe.required, *self._recipe.optional):
            is_key = bool(matching(name, request.joined_keys))  # which is the same on both sides
            rivals = [earlier[place] for place in matching(name, earlier)]
            if rivals and name not in rivals and name in _stored_names(table) and not is_key:
                raise InputError(
                    f"{name!r} may be that column of {_origin(request)}, or an earlier table's {rivals[0]!r}. "
                    f"Write {request.name}.{name} or {rivals[0]}."
                )

    def _join(self, request: JoinRequest, opened: JoinedInput, table: Source) -> Join:
        source = opened.source
        keys, joined_keys = _key_columns(request, source, table)
        flags = tuple(name for name in self.names if name.lower() == request.matched and not source.has(name))
        partition_keys = [partition.key for partition in table.partitions(named_only=True)]
        columns = self._columns(request, source, table, flags)
        has_window = any(join.window for join in opened.joins)
        return Join(
            name=request.name,
            origin=_origin(request),
            fingerprint=_digest(partition_keys) if all(partition_keys) else None,
            keys=keys,
            joined_keys=joined_keys,
            columns=columns,
            notations={name: _notation(table, own) for name, own in columns.items() if _holds_cells(table, own)},
            flags=flags,
            unmatched="keep" if flags else self._spec.unmatched or "error",
            window=None if has_window else self._window(request, source, table),
            preference=self._preference(request, table),
        )

    def _columns(self, request: JoinRequest, source: Source, table: Source, flags: Sequence[str]) -> dict[str, str]:
        """Return the table's name for each column that it adds."""
        columns = {}
        for name in self._sought(source):
            if name in flags:
                continue
            own = request.own_name(name) or name
            prefix = name.removesuffix(own)
            known = [*table.columns, *table.folder_keys]
            for place in matching(own, known):
                added = prefix + known[place] if "*" in own else name
                is_key = name in self._in_every_table and known[place] in request.joined_keys
                if not (is_key or source.spelling(added)):
                    columns[added] = known[place]
        if not self._named_only:
            unused = {*request.joined_keys, *columns.values(), *table.index}
            columns |= {name: name for name in table.columns if name not in unused and not source.has(name)}
        return columns

    def _window(self, request: JoinRequest, source: Source, table: Source) -> Window | None:
        span = self._span
        joined_time = _column_in(table, request, span.joined_time) if span else None
        if span is None or joined_time is None:
            return None
        source.check_names([span.time])
        return Window(Column(span.time, Kind.TIME), Column(joined_time, Kind.TIME), span.microseconds)

    def _preference(self, request: JoinRequest, table: Source) -> Preference | None:
        name = _column_in(table, request, self._preferred_by) if self._preferred_by else None
        if name is None:
            return None
        return Preference(Column(name, _ordered_kind(table, name)), is_latest=bool(self._spec.latest))

    def _check_names(self, opened: JoinedInput) -> None:
        """Refuse a name that no table has, and offer the joined tables' too."""
        source = opened.source
        joined = [name for table in opened.tables.values() for name in (*table.columns, *table.folder_keys)]
        origins = " or ".join(join.origin for join in opened.joins)
        if self._span and not any(join.window for join in opened.joins):
            raise absent_column(origins, self._span.joined_time, joined)
        if self._preferred_by and not any(join.preference for join in opened.joins):
            raise absent_column(origins, self._preferred_by, joined)
        for name in self._recipe.required:
            if not source.has(name):
                flags = [request.matched for request in self._requests]
                raise absent_column(
                    f"{source.origin}, joined with {origins},", name, [*source.columns, *joined, *flags]
                )


def _stored_names(source: Source) -> list[str]:
    return [*source.stored_columns, *source.folder_keys]


def _column_in(table: Source, request: JoinRequest, name: str) -> str | None:
    own = request.own_name(name) or name
    return own if table.has(own) else None


def _key_columns(request: JoinRequest, source: Source, table: Source) -> tuple[KeyColumns, KeyColumns]:
    """Where one side stores a key as times, the other's texts or numbers are read as times too."""
    own = [_holds_times(source, name) for name in request.keys]
    joined = [_holds_times(table, name) for name in request.joined_keys]
    are_times = tuple(map(max, own, joined))

    def side(names: Sequence[str], are_typed: Sequence[bool]) -> KeyColumns:
        kinds = [
            Kind.KEY if typed == is_time else Kind.TIME for typed, is_time in zip(are_typed, are_times, strict=True)
        ]
        return KeyColumns(tuple(map(Column, names, kinds)), are_times)

    return side(request.keys, own), side(request.joined_keys, joined)


def _holds_times(source: Source, name: str) -> bool:
    block = source.first_block([Column(name, Kind.KEY)])
    kind = plain(block.arrays[name]).type if block else pa.null()
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def _holds_cells(table: Source, name: str) -> bool:
    block = table.first_block([Column(name, Kind.RAW)])
    return block is not None and block.notation_of(name) is not None


def _notation(table: Source, name: str) -> Notation:
    return Notation(holds_numbers=pa.types.is_floating(stored_type(table, name)))


def _ordered_kind(table: Source, name: str) -> Kind:
    """Text is put in order as numbers if it can be, and else as times."""
    if not is_text(stored_type(table, name)):
        return Kind.RAW
    try:
        table.sample([Column(name, Kind.NUMBER)])
    except InputError:
        return Kind.TIME
    return Kind.NUMBER


def _step(join: Join, table: Source) -> JoinStep:
    columns = join.stored_columns
    first = table.sample([*join.joined_keys.columns, *columns])
    if first is None:
        raise InputError(f"{join.origin} has no rows to join. Check the path.")
    sample = {value_column(column.name): without_dictionary(first.columns[column]) for column in columns}
    return JoinStep(join, pa.schema({name: array.type for name, array in sample.items()}), pa.record_batch(sample))


def _check_unmatched(spec: JoinSpec, joins: Sequence[Join]) -> None:
    if spec.unmatched and not any(join.unmatched == spec.unmatched for join in joins):
        why = "A row without a judgement has grade 0" if joins[0].query else f"{joins[0].flags[0]} needs every row"
        raise InputError(f"{why}, so --unmatched {spec.unmatched} has no meaning here. Leave it out.")


def _origin(request: JoinRequest) -> str:
    parts = request.given if isinstance(request.given, list | tuple) else [request.given]
    if not isinstance(parts[0], str | os.PathLike):
        return f"the table given as {request.name}"
    first = redacted(os.fspath(parts[0]))
    return first if len(parts) == 1 else f"{first} and {len(parts) - 1:,} more"


def _digest(parts: Sequence[str | None]) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()
