"""SQL on blocks: as a condition, and as the step that derives a column."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Self

import numpy as np
import pyarrow as pa
from sqlglot import exp

from daskeval.batches import Column, Kind
from daskeval.errors import InputError, suggestion
from daskeval.expressions import ValueType
from daskeval.expressions.bounds import implied_bounds
from daskeval.expressions.parsing import Expression
from daskeval.expressions.program import Program
from daskeval.record import Record
from daskeval.sources.blocks import Block, Notation, for_each_file
from daskeval.sources.comparisons import ColumnComparison
from daskeval.sources.conditions import Condition, FolderKeys
from daskeval.sources.conversion import to_raw
from daskeval.sources.source import InputPreview
from daskeval.sources.steps import Kinds, Step, Transform
from daskeval.sources.values.buffers import filled, flags, from_numpy, from_texts, gathered, is_text, plain, stored
from daskeval.sources.values.operands import apparent_type, operand_reader, stored_column, to_texts
from daskeval.tallies import Tally

_VALUES_TRIED = 16  # of a column, before it is said to be of the wrong type


class BoundProgram(Record):
    """A program whose names have been matched with an input's columns."""

    program: Program
    spellings: Mapping[str, str]  # the input's, for each name as the expression writes it

    @classmethod
    def of(cls, expression: Expression, source: InputPreview, wanted: ValueType | None = None) -> Self:
        """Check an expression against an input's columns and first rows."""
        for name in expression.names:
            if source.spelling(name) is None:
                advice = suggestion(name, [*source.columns, *source.folder_keys])
                problem = f"There is no column {name!r}. {advice} Text goes in 'single quotes'."
                raise expression.mistake(expression.place_of(name), problem)
        spellings = {name: source.spelling(name) or name for name in expression.names}
        types = {name: source.apparent_type(spelling) for name, spelling in spellings.items()}
        bound = cls(Program.of(expression, types, wanted), spellings)
        bound._check_operands(source)
        return bound

    def _check_operands(self, source: InputPreview) -> None:
        """Refuse text that is used as another type, if none of its first values can be read so."""
        expression = self.program.expression
        for name, wanted in self.program.operands:
            if wanted is ValueType.TEXT or self.program.columns[name] is not ValueType.TEXT:
                continue
            spelling = self.spellings[name]
            block = source.first_block([Column(spelling, Kind.RAW)])
            assert block is not None
            values = plain(to_texts(block.arrays[spelling])).drop_null().unique()[:_VALUES_TRIED]
            cells = [block.with_columns({spelling: values[row : row + 1]}) for row in range(len(values))]
            if not any(_is_readable(cell, spelling, wanted) for cell in cells):
                problem = f"{name!r} holds text such as {values[0].as_py()!r:.60}, where {wanted} is needed."
                raise expression.mistake(expression.place_of(name), problem)

    @property
    def reads(self) -> list[Column]:
        return [stored_column(self.spellings[name], kind) for name, kind in self.program.operands]

    @property
    def definition(self) -> str:
        operands = [(self.spellings[name], kind.name) for name, kind in self.program.operands]
        return ascii((self.program.sql, operands))

    def start(self) -> Callable[[Block], pa.Array]:
        """Return a function that computes a block's values. They may come as a dictionary."""
        names = [column.name for column in self.reads]
        readers = for_each_file(lambda: [operand_reader(operand.type) for operand in self.program.operands])
        known: list[pa.Array] = []  # the latest dictionary, and the value for each of its entries and for null

        def by_row(block: Block) -> pa.Array:
            return self.program(list(map(block.read, names, readers(block))), block.rows)

        def by_entry(block: Block, array: pa.DictionaryArray) -> pa.Array:
            if not (known and known[0].equals(array.dictionary)):
                entries = plain(array.dictionary)
                entries = pa.concat_arrays([entries, pa.nulls(1, entries.type)])
                small = Block(len(entries), {names[0]: entries}, 0, origin=block.origin)
                known[:] = array.dictionary, by_row(small)
            indices = filled(stored(array.indices).astype(np.int32, copy=False), array, len(array.dictionary))
            if indices.view(np.uint32).max() > len(array.dictionary):
                raise InputError(f"{block.origin}: column {names[0]!r} has a code that is not in its dictionary.")
            return pa.DictionaryArray.from_arrays(from_numpy(indices), known[1], safe=False)

        def compute(block: Block) -> pa.Array:
            array = block.arrays[names[0]] if len(set(names)) == 1 else None
            if isinstance(array, pa.DictionaryArray) and len(array.dictionary) < block.rows:
                with suppress(InputError):  # perhaps for an entry that no row has
                    return by_entry(block, array)
            return by_row(block)

        return compute


def _is_readable(block: Block, name: str, wanted: ValueType) -> bool:
    try:
        block.read(name, operand_reader(wanted))
    except InputError:
        return False
    return True


class SqlCondition(Condition):
    """A condition that is written in SQL. A row for which it is null does not meet it."""

    bound: BoundProgram

    @classmethod
    def of(cls, expression: Expression, source: InputPreview) -> Self:
        return cls(BoundProgram.of(expression, source, ValueType.BOOLEAN))

    @property
    def reads(self) -> Sequence[Column]:
        return self.bound.reads

    @property
    def definition(self) -> str:
        return self.bound.definition

    @property
    def named_texts(self) -> list[tuple[str, str]]:
        return [(self.bound.spellings[name], text) for name, text in self.bound.program.named_texts]

    @property
    def bounds(self) -> list[list[ColumnComparison]]:
        def comparison(name: str, operator: str, value: str) -> ColumnComparison:
            return ColumnComparison(self.bound.spellings[name], operator, value)

        return [[comparison(*bound) for bound in each] for each in implied_bounds(self.bound.program.expression.node)]

    def start(self) -> Callable[[Block], np.ndarray]:
        compute = self.bound.start()
        return lambda block: _is_true(compute(block))


def _is_true(array: pa.Array) -> np.ndarray:
    if isinstance(array, pa.DictionaryArray):
        return gathered(flags(array.dictionary), stored(array.indices))
    return flags(array)


def may_hold(expression: Expression, keys: FolderKeys) -> bool:
    """Tell whether a condition may hold for the rows of a folder, of which only the keys are known."""
    for connector, combine in ((exp.And, all), (exp.Or, any)):
        parts = expression.split(connector)
        if len(parts) > 1:
            return combine(may_hold(part, keys) for part in parts)
    if not expression.names or any(name not in keys for name in expression.names):
        return True
    arrays = {name: from_texts([keys[name]]) for name in expression.names}
    types = {name: apparent_type(array, Notation()) for name, array in arrays.items()}
    try:
        bound = BoundProgram(Program.of(expression, types, ValueType.BOOLEAN), {name: name for name in arrays})
        return bool(_is_true(bound.start()(Block(1, arrays, 0)))[0])
    except InputError:  # opening or reading says what is wrong, unless the files have columns of these names
        return True


class Derivation(Step):
    """A derivation adds the column that `--column` defines, or replaces the one of that name."""

    name: str
    bound: BoundProgram

    @property
    def reads(self) -> Sequence[Column]:
        return self.bound.reads

    @property
    def makes(self) -> Sequence[str]:
        return (self.name,)

    @property
    def definition(self) -> object:
        return self.name, self.bound.definition

    def start(self, wanted: Kinds, tally: Tally) -> Transform:
        compute = self.bound.start()
        is_raw = Kind.RAW in wanted[self.name]

        def apply(block: Block) -> Block:
            values = compute(block)
            if is_raw or not (isinstance(values, pa.DictionaryArray) and is_text(values.type.value_type)):
                values = plain(values)
            derived = block.with_columns({self.name: values})
            if is_raw and block.is_text and self.bound.program.type is ValueType.NUMBER:  # one type in every block
                values = derived.read(self.name, lambda array, _: to_raw(array, None, is_number=True, is_untyped=True))
                derived = block.with_columns({self.name: values})
            return derived

        return apply

    def preview(self, block: Block, wanted: Kinds) -> Block:
        """Give null where the expression fails, since a condition may yet remove those rows."""
        with suppress(InputError):
            return super().preview(block, wanted)
        nulls = self.start(wanted, Tally())(_nulled(block)).arrays[self.name]
        return block.with_columns({self.name: nulls})


def _nulled(block: Block) -> Block:
    return block.with_columns({name: pa.nulls(block.rows) for name in block.arrays})
