"""The options that add the columns of other tables."""

from dataclasses import dataclass
from typing import Any

from daskeval.options.declare import option
from daskeval.options.reading import ReadSpec


@dataclass(frozen=True, kw_only=True)
class JoinSpec(ReadSpec):
    join: tuple[Any, ...] = option(
        "A table whose columns are added to the rows, such as labels. `join.matched` says if a row is in it.",
        "PATH",
        kind=object,
        repeated=True,
        is_path=True,
    )
    on: tuple[str, ...] = option(
        "The key, once or for each --join: id, or id=impression_id where the joined table's name differs.",
        "KEY[,KEY]",
        repeated=True,
    )
    join_where: tuple[str, ...] = option("The joined rows to use, once or for each --join.", "SQL", repeated=True)
    within: str | None = option(
        "Only a match this soon after the row's time counts: ts,clicked_at,24h.", "TIME,JOINED_TIME,SPAN"
    )
    unmatched: str | None = option(
        "What to do with a row that has no match. Default: error.", choices=("error", "drop", "keep")
    )
    earliest: str | None = option("Of a key's rows that disagree, take the earliest by this column.", "COL")
    latest: str | None = option("Of a key's rows that disagree, take the latest by this column.", "COL")
