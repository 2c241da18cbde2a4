"""What both ways of fitting, plain and streamed, are given."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import sklearn

from daskeval.crossval.dataset import Dataset
from daskeval.crossval.folding import Folding
from daskeval.crossval.outcomes import Census
from daskeval.crossval.store import FitCache
from daskeval.crossval.workbench import Workbench
from daskeval.errors import DaskevalError
from daskeval.execution import Executor
from daskeval.execution.processes import Lanes
from daskeval.options.crossval import CrossvalSpec
from daskeval.version import source_digest


@dataclass(frozen=True)
class Setting:
    spec: CrossvalSpec
    dataset: Dataset
    folding: Folding
    estimators: Mapping[int, Any]
    executor: Executor
    products: bool  # the winner's model and predictions are wanted

    def threads_for(self, tasks: int) -> int:
        """Each task's share of this machine. On a cluster a task has one core."""
        return 1 if self.executor.is_cluster else max(1, self.executor.cores // max(tasks, 1))

    def lanes(self, dataset: Dataset) -> Lanes[Workbench]:
        load = partial(Workbench.load, dataset, self.folding, self.threads_for(1))
        return Lanes(load, None if self.executor.is_cluster else self.spec.temp_dir)

    def ask(self, lanes: Lanes[Workbench], question: Any) -> Any:
        """Have one worker load the rows and answer a question about them."""
        [(_, answer)] = self.executor.map(partial(_answer, lanes), [question], title="Reading rows")
        return answer

    def release(self, lanes: Lanes[Any], failed: bool) -> None:
        """Workers that this does not reach let go of the rows by themselves, a minute later."""
        lanes.close()
        if self.executor.is_cluster and not failed:
            with suppress(DaskevalError):
                closing = partial(Lanes.close, Lanes(tuple, key=lanes.key))
                list(self.executor.map(closing, range(2 * self.executor.cores), title="Freeing memory"))

    def cache(self, census: Census) -> FitCache | None:
        spec = self.spec
        if spec.cache is None:
            return None
        facts = (source_digest(), sklearn.__version__, sklearn.get_config(), spec.metric, spec.positive, spec.seed)
        search = (facts, self.dataset.digest(), census.digest)
        return FitCache(spec.cache, search, self.estimators, reuse=not spec.keep_estimators)


def _answer(lanes: Lanes[Workbench], question: Any) -> Any:
    return question(lanes.state())
