"""Puts the conditions of a run among an input's steps, each as early as its columns allow."""

from collections.abc import Sequence

from daskeval.options.reading import ReadSpec
from daskeval.sources.filtering import Filter
from daskeval.sources.source import Preview
from daskeval.sources.where import parse_condition


class Recipe:
    """A recipe holds what the options ask of each row. `names` are the columns that the other options name."""

    def __init__(self, spec: ReadSpec, names: Sequence[str]) -> None:
        self.conditions = tuple(map(parse_condition, spec.where))
        self._waiting = list(self.conditions)
        tested = [condition.column for condition in self.conditions]
        self.required = tuple(dict.fromkeys([*names, *tested]))  # the stored or joined columns that must be there
        self.optional: tuple[str, ...] = ()  # and those that are used if they are

    def add_ready(self, source: Preview) -> None:
        """Add the steps whose columns the source has by now."""
        ready = [condition for condition in self._waiting if source.has(condition.column)]
        self._waiting = [condition for condition in self._waiting if condition not in ready]
        if ready:
            source.add(Filter(tuple(ready)))

    def finish(self, source: Preview) -> None:
        """Add the last steps, now that no more columns will come, and refuse a name that is still not known."""
        self.add_ready(source)
        source.check_names(self.required)
