"""Reads a confusion matrix, which comes as rows of counts or, for very many classes, as a list of cells."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_MOST_MISTAKES = 400

Entry = tuple[int, int, float]  # the true class's position, the predicted class's, and the count


class Confusions:
    """Each class's size and the commonest mistakes, from one pass: there may be millions of cells."""

    def __init__(self, matrix: Mapping[str, Any]) -> None:
        self.classes: Sequence[str] = matrix["classes"]
        self.counts, self._cells = matrix["counts"], matrix.get("cells")
        sizes, least = [0.0] * len(self.classes), 0.0
        worst: list[tuple[float, int, int]] = []
        for truth, guess, count in self._entries(range(len(self.classes))):
            sizes[truth] += count
            if count > least and truth != guess:
                heapq.heappush(worst, (count, -truth, -guess))
                if len(worst) > _MOST_MISTAKES:
                    least = heapq.heappop(worst)[0]
        self.sizes = sizes
        self.mistakes: list[Entry] = [(-truth, -guess, count) for count, truth, guess in sorted(worst, reverse=True)]

    def most_confused(self, most: int) -> list[int]:
        """The positions of all classes if they are few, or else of those in the commonest mistakes."""
        if len(self.classes) <= most or not self.mistakes:
            return list(range(min(most, len(self.classes))))
        places: set[int] = set()
        for truth, guess, _ in self.mistakes:
            if len(places | {truth, guess}) > most:
                break
            places |= {truth, guess}
        return sorted(places)

    def among(self, places: Sequence[int]) -> list[Entry]:
        """The cells of those classes that are not 0, numbered by position in `places`."""
        at = {place: index for index, place in enumerate(places)}
        return [(at[y], at[x], count) for y, x, count in self._entries(places) if y in at and x in at]

    def _entries(self, truths: Iterable[int]) -> Iterable[Entry]:
        """The cells that are not 0, of at least those true classes."""
        if self.counts is None:
            return self._cells or ()
        return ((truth, guess, count) for truth in truths for guess, count in enumerate(self.counts[truth]) if count)
