"""An input with its joins, and what follows for the table that its label comes from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from daskeval.batches import Column, Kind
from daskeval.errors import InputError
from daskeval.joins.join import Join
from daskeval.joins.step import JoinStep, Unjudged
from daskeval.sources import Source
from daskeval.sources.names import matching
from daskeval.sources.steps import Pipeline, Step
from daskeval.sources.values.buffers import is_text, plain


@dataclass
class JoinedInput:
    """An input whose steps include its joins, and the tables that those will read."""

    source: Source
    tables: dict[str, Source] = field(default_factory=dict)  # by the join's name
    label_steps: tuple[Step, ...] = ()  # those that derive a label from judgements

    @property
    def joins(self) -> list[Join]:
        return [step.join for step in self.source.steps if isinstance(step, JoinStep)]

    @property
    def has_judgements(self) -> bool:
        return any(join.query for join in self.joins)

    @property
    def locations(self) -> list[str]:
        """A few files that workers must be able to see."""
        return [location for each in (self.source, *self.tables.values()) for location in each.locations]

    def joining_columns(self, label: Sequence[str]) -> list[str]:
        """Return the columns that are no features by default: keys, a window's time, and the label's table."""
        names = [name for join in self.joins for name in (*join.keys.names, *join.flags)]
        names += [join.window.time.name for join in self.joins if join.window]
        return names + [name for join in self.joins_behind(label) for name in join.columns]

    def joins_behind(self, names: Sequence[str]) -> list[Join]:
        """Return the joins that supply these columns, or those that they are derived from."""
        behind = []
        for place, step in enumerate(self.source.steps):
            if isinstance(step, JoinStep) and not _inputs(self.source.steps[place + 1 :], names).isdisjoint(step.makes):
                behind.append(step.join)
        return behind


def stored_type(source: Source, name: str) -> pa.DataType:
    column = Column(name, Kind.RAW)
    sample = source.sample([column])
    return plain(sample.columns[column]).type if sample else pa.null()


def _inputs(steps: Sequence[Step], names: Sequence[str]) -> set[str]:
    """Return the columns from which these steps derive the named ones."""
    return set(Pipeline(_deriving(steps), [Column(name, Kind.RAW) for name in names]).kinds)


def _deriving(steps: Sequence[Step]) -> tuple[Step, ...]:
    return tuple(step for step in steps if not step.removes_rows)


def _change(opened: JoinedInput, join: Join, **changes: Any) -> int:
    """Change one of the input's joins, and return the place of its step."""
    steps = list(opened.source.steps)
    place = next(place for place, step in enumerate(steps) if isinstance(step, JoinStep) and step.join is join)
    steps[place] = steps[place].replace(join=join.replace(**changes))
    opened.source.steps = tuple(steps)
    return place


def leave_out_unnamed(opened: JoinedInput, label: Sequence[str], names: Sequence[str]) -> None:
    """The other columns of the label's table would give the answer away, and its rows need not agree in them."""
    for join in opened.joins_behind(label):
        added = list(join.columns)
        named = {added[place] for name in names for place in matching(name, added)}
        _change(opened, join, columns={name: own for name, own in join.columns.items() if name in named})
        opened.source.columns = [name for name in opened.source.columns if name in named or name not in added]


def take_judgements(opened: JoinedInput, label: str, query: str) -> None:
    """Take the label's table for judgements, if the label comes from it alone and its key includes the query."""
    source = opened.source
    for join in opened.joins_behind([label]):
        places = matching(query, join.keys.names)
        if not places:
            continue
        flag = f"{join.name}.judged"
        judged_query = Column(join.joined_keys.names[places[0]], Kind.ID)
        place = _change(opened, join, query=judged_query, flags=(*join.flags, flag), unmatched="keep")
        opened.label_steps = _deriving(source.steps[place + 1 :])
        if not _inputs(opened.label_steps, [label]) <= set(source.steps[place].makes):
            raise InputError(
                f"With --query, {join.origin} holds judgements, which count even for items that have no row. "
                f"So derive the label {label!r} from its columns alone. "
                f"If it lists the right items, put the item in --on and use --label {join.name}.matched."
            )
        if join.window:
            raise InputError(f"With --query, {join.origin} holds judgements, and --within has no meaning for those.")
        if is_text(stored_type(source, label)):
            raise InputError(
                f"The judgements in column {label!r} are text, where grades are needed. "
                f"Derive them, as in --column \"grade = {label} = 'relevant'\", and make that the label."
            )
        source.add(Unjudged(label, flag))
        return
