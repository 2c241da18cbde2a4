"""Runs a checked expression on Arrow arrays, with Polars."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
import pyarrow as pa

from daskeval.expressions.parsing import Expression, Mistake
from daskeval.expressions.translation import Translator
from daskeval.expressions.types import Operand, ValueType
from daskeval.record import Record

_DTYPES: dict[ValueType, pl.DataType] = {
    ValueType.NUMBER: pl.Float64(),
    ValueType.TEXT: pl.String(),
    ValueType.BOOLEAN: pl.Boolean(),
    ValueType.TIME: pl.Datetime("us"),
    ValueType.INTERVAL: pl.Duration("us"),
    ValueType.VECTOR: pl.List(pl.Float64),
}


class Program(Record):
    """A program is an expression whose types are settled. It can be pickled."""

    expression: Expression
    columns: Mapping[str, ValueType | None]  # the type that each seems to have
    operands: tuple[Operand, ...]
    type: ValueType  # of its result
    sql: str  # for operands that are not integers. With them, it is all that decides the result.
    named_texts: tuple[tuple[str, str], ...]  # each column that is matched against a text, with that text

    @classmethod
    def of(
        cls, expression: Expression, columns: Mapping[str, ValueType | None], wanted: ValueType | None = None
    ) -> Self:
        """Check an expression, and try it on no rows for the mistakes that only Polars finds."""
        translator = Translator(expression, columns, {})
        try:
            sql = translator.translate(wanted)
        except RecursionError:
            raise expression.mistake(expression.node, "This is too long. Derive its parts with --column.") from None
        program = cls(expression, columns, tuple(translator.operands), sql.type, sql.text, (*translator.named_texts,))
        program._run([pl.Series(dtype=_DTYPES[operand.type]) for operand in program.operands], rows=0)
        return program

    def __call__(self, arrays: Sequence[pa.Array], rows: int) -> pa.Array:
        """Compute a value for each row. There is an array for each operand, with null for NaN, and times in UTC."""
        result = self._run(list(map(as_series, arrays)), rows)
        return result.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())

    def floats(self, operands: Sequence[pl.Series], rows: int) -> np.ndarray:
        """The same for a number, with NaN for null. A series of numbers may stand for an operand of another type."""
        typed = [
            series if operand.type is ValueType.NUMBER else series.cast(_DTYPES[operand.type])
            for series, operand in zip(operands, self.operands, strict=True)
        ]
        return self._run(typed, rows, keeps_nan=True).cast(pl.Float64).to_numpy()

    def _run(self, operands: list[pl.Series], rows: int, keeps_nan: bool = False) -> pl.Series:
        frame = pl.LazyFrame({f"c{place}": series for place, series in enumerate(operands)} or {"none": [0]})
        try:
            result = frame.sql(self._query(operands, keeps_nan)).collect(engine="in-memory").to_series()
            if result.dtype.is_integer():
                result = _in_64_bits(result)
        except pl.exceptions.PolarsError as error:
            raise self._failure(error) from None
        return result if len(result) == rows else result.new_from_index(0, rows)

    def _query(self, operands: list[pl.Series], keeps_nan: bool) -> str:
        """Return the query for operands of these types. In a text file, whole numbers may give way to fractions."""
        integers = {
            operand.name: "HUGEINT" if series.dtype == pl.UInt64 else "BIGINT"
            for operand, series in zip(self.operands, operands, strict=True)
            if series.dtype.is_integer()
        }
        key = keeps_nan, *integers.items()
        if key not in self._queries:
            sql = Translator(self.expression, self.columns, integers).translate(self.type)
            text = sql.for_floats if keeps_nan and sql.for_floats else sql.text
            self._queries[key] = f"SELECT {text} AS result FROM self"
        return self._queries[key]

    @cached_property
    def _queries(self) -> dict[object, str]:
        return {}

    def _failure(self, error: Exception) -> Mistake:
        cause = str(error).strip().partition("\n")[0].rstrip(".:")
        if "from `i128`" in cause:
            problem = "A whole number here needs more than 64 bits. CAST a column AS DOUBLE."
        elif cause.startswith("conversion from"):
            problem = (
                f"A CAST fails on {cause.partition('values: ')[2]}. TRY_CAST gives null for such values, "
                "except for a number like 0,5 or 1,200: there, CAST the column itself, or replace() its commas."
            )
        else:
            problem = f"This cannot be computed: {cause}."
        return self.expression.mistake(self.expression.node, problem)


def _in_64_bits(integers: pl.Series) -> pl.Series:
    """Return signed integers, or unsigned ones where a chosen value such as a hashed id needs all the bits."""
    needs_all_bits = integers.dtype in (pl.Int128, pl.UInt64) and (integers >= 2**63).any()
    return integers.cast(pl.UInt64 if needs_all_bits else pl.Int64)


def as_series(array: pa.Array) -> pl.Series:
    if isinstance(array, pa.DictionaryArray):  # text functions refuse Polars' categories
        return pl.Series(array.dictionary).gather(pl.Series(array.indices))
    return pl.Series(array)
