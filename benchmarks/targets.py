"""The kinds of target that a case may declare."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.results import Result, Timing


@dataclass(frozen=True)
class Target:
    """A limit on `figure(daskeval's timing, the other timing)`, where `other` picks what it is compared with."""

    wording: str  # with a place for the limit
    unit: str
    limit: float
    at_least: bool
    figure: Callable[[Timing, Timing], float]
    other: Callable[[Result], Timing | None] = lambda result: result.ours

    def measured(self, result: Result) -> float | None:
        other = self.other(result)
        return self.figure(result.ours, other) if result.ours.finished and other and other.finished else None

    def is_met_by(self, figure: float) -> bool:
        return figure >= self.limit if self.at_least else figure <= self.limit

    def __str__(self) -> str:
        return self.wording.format(f"{self.limit:,.4g}{self.unit}")


def _speed(ours: Timing, other: Timing) -> float:
    return other.seconds / ours.seconds


def _time(ours: Timing, other: Timing) -> float:
    return ours.seconds / other.seconds


def _memory(ours: Timing, other: Timing) -> float:
    return ours.peak_mb / other.peak_mb


def _reference(result: Result) -> Timing | None:
    return result.reference


def faster(times: float, *peers: str) -> Target:
    """Than the fastest of the named peers, or of all."""
    wording = "{} the speed of " + (" and ".join(peers) or "the fastest peer")
    return Target(wording, "x", times, True, _speed, lambda result: result.fastest_peer(*peers))


def memory_under(megabytes: float) -> Target:
    return Target("under {}", " MB", megabytes, False, lambda ours, _: ours.peak_mb)


def seconds_under(seconds: float) -> Target:
    return Target("under {}", " s", seconds, False, lambda ours, _: ours.seconds)


def memory_within_peer(share: float) -> Target:
    return Target("within {} the peer's memory", "x", share, False, _memory, Result.fastest_peer)


def faster_than_reference(times: float) -> Target:
    return Target("{} the speed of the reference", "x", times, True, _speed, _reference)


def time_within_reference(times: float) -> Target:
    return Target("within {} the reference's time", "x", times, False, _time, _reference)


def memory_within_reference(times: float) -> Target:
    return Target("within {} the reference's memory", "x", times, False, _memory, _reference)


def memory_added_under(megabytes: float) -> Target:
    return Target(
        "adds under {}", " MB", megabytes, False, lambda ours, other: ours.peak_mb - other.peak_mb, _reference
    )


def adds_under(seconds: float) -> Target:
    return Target("adds under {}", " s", seconds, False, lambda ours, other: ours.seconds - other.seconds, _reference)


def time_within_decoding(times: float) -> Target:
    return Target("within {} the time of decoding", "x", times, False, _time, lambda result: result.decode)
