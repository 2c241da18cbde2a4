"""The functions that an expression may call. Each gives a row's value from that row alone."""

from typing import Literal, NamedTuple

from daskeval.expressions.types import ValueType

NUMBER = ValueType.NUMBER
TEXT = ValueType.TEXT
BOOLEAN = ValueType.BOOLEAN
TIME = ValueType.TIME


class Function(NamedTuple):
    """A function's signature, and how Polars spells a call where that differs."""

    parameters: tuple[ValueType, ...]
    result: ValueType
    optional: int = 0  # how many of the last parameters may be left out
    is_whole: Literal["always", "never", "like its argument"] = "never"
    template: str | None = None  # in which {optional} stands for any of those last arguments


_OF_FLOATS = ("sqrt", "cbrt", "exp", "ln", "log2", "log10", "log1p", "sin", "cos", "tan")
_PARTS_OF_TIME = ("year", "quarter", "month", "week", "day", "hour", "minute")
# A negative start counts from the end.
_SUBSTRING = "substr({0}, CASE WHEN {1} < 0 THEN CAST(length({0}) AS BIGINT) + {1} + 1 ELSE {1} END{optional})"
_POWER = Function((NUMBER, NUMBER), NUMBER, template="pow(CAST({} AS DOUBLE), CAST({} AS DOUBLE))")

FUNCTIONS: dict[str, Function] = {
    **dict.fromkeys(_OF_FLOATS, Function((NUMBER,), NUMBER)),
    **dict.fromkeys(("abs", "sign", "floor", "ceil", "trunc"), Function((NUMBER,), NUMBER, 0, "like its argument")),
    "round": Function((NUMBER, NUMBER), NUMBER, 1, "like its argument"),
    **dict.fromkeys(("pow", "power"), _POWER),
    **dict.fromkeys(("lower", "upper", "trim", "ltrim", "rtrim", "reverse"), Function((TEXT,), TEXT)),
    **dict.fromkeys(("left", "right"), Function((TEXT, NUMBER), TEXT)),
    **dict.fromkeys(("substr", "substring"), Function((TEXT, NUMBER, NUMBER), TEXT, 1, template=_SUBSTRING)),
    **dict.fromkeys(("starts_with", "ends_with", "regexp_like"), Function((TEXT, TEXT), BOOLEAN)),
    **dict.fromkeys(("replace", "regexp_replace"), Function((TEXT, TEXT, TEXT), TEXT)),
    **dict.fromkeys(("split_part", "regexp_extract"), Function((TEXT, TEXT, NUMBER), TEXT)),
    "contains": Function((TEXT, TEXT), BOOLEAN, template="(strpos({}, {}) > 0)"),
    "strpos": Function((TEXT, TEXT), NUMBER, 0, "always"),
    "length": Function((TEXT,), NUMBER, 0, "always"),
    "lpad": Function((TEXT, NUMBER, TEXT), TEXT),
    **dict.fromkeys(_PARTS_OF_TIME, Function((TIME,), NUMBER, 0, "always")),
    "dayofweek": Function((TIME,), NUMBER, 0, "always", template="date_part('dow', {})"),
    "date": Function((TIME,), TIME, template="date_trunc('day', {})"),
    "date_trunc": Function((TEXT, TIME), TIME),
    "date_part": Function((TEXT, TIME), NUMBER),
    "strftime": Function((TIME, TEXT), TEXT),
}
# These give one of their arguments, of any type.
CHOOSERS = ("coalesce", "ifnull", "nullif", "greatest", "least", "if")
NAMES = (*FUNCTIONS, *CHOOSERS, "concat")

AGGREGATES = ("sum", "avg", "mean", "count", "min", "max", "median", "stddev", "variance", "quantile", "first", "last")
VOLATILE = ("random", "rand", "uuid", "now", "today")
