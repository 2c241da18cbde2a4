"""The rows with the greatest losses."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from daskeval import arrow_tables
from daskeval.batches import Column
from daskeval.statistics.predictions import Predictions
from daskeval.statistics.statistic import Groups, PlacedState, Shape, State, Statistic


class WorstRows(Statistic):
    """Keeps some columns of the worst rows, worst first. Among equal losses, the earlier row wins."""

    loss: Callable[..., np.ndarray]
    count: int
    columns: tuple[Column, ...]

    def accumulator(self) -> "_WorstSoFar":
        return _WorstSoFar(self)

    def merge(self, parts: Sequence[PlacedState], shape: Shape) -> State:
        worst = self.accumulator()
        for state, _, _ in parts:
            if len(state["loss"]):
                worst.add_table(state["loss"], arrow_tables.unpacked(state["rows"]))
        return worst.state(shape)


class _WorstSoFar:
    """Holds the worst of the rows that it has been given."""

    def __init__(self, statistic: WorstRows) -> None:
        self._statistic = statistic
        self._loss = np.zeros(0)
        self._table = pa.table({})

    def add(self, rows: Predictions, groups: Groups) -> None:
        loss = self._statistic.loss(rows)
        is_full = len(self._loss) == self._statistic.count
        contenders = np.flatnonzero(loss > (self._loss[-1] if is_full else -np.inf))
        if len(contenders):
            worst = contenders[self._worst_of(loss[contenders])]
            columns = {
                column.name: arrow_tables.take(rows.columns[column], worst) for column in self._statistic.columns
            }
            self.add_table(loss[worst], pa.table({name: arrow_tables.decoded(each) for name, each in columns.items()}))

    def add_table(self, loss: np.ndarray, table: pa.Table) -> None:
        if len(self._loss):
            loss = np.concatenate([self._loss, loss])
            table = arrow_tables.concat_tables([self._table, table])
        worst = self._worst_of(loss)
        self._loss = loss[worst]
        self._table = table.take(worst)

    def _worst_of(self, loss: np.ndarray) -> np.ndarray:
        """The positions of the greatest losses, in order. Only those that can be among them are sorted."""
        count = min(self._statistic.count, len(loss))
        contenders = np.flatnonzero(loss >= np.partition(loss, -count)[-count])
        return contenders[np.argsort(-loss[contenders], kind="stable")[:count]]

    def state(self, shape: Shape) -> State:
        return {"loss": self._loss, "rows": arrow_tables.packed(self._table)}
