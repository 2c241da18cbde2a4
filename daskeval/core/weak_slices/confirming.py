"""Tests the chosen slices on the units that had no say in the choice, and leaves out those that restate others."""

from collections.abc import Iterator, Sequence

import numpy as np

from daskeval.core.inference.intervals import ALPHA, Uncertainty
from daskeval.core.inference.resampling import MIN_EFFECTIVE_BUCKETS, MIN_UNITS, Buckets, effective_buckets, jackknife
from daskeval.core.inference.unseen import IMAGINED_ROWS
from daskeval.core.weak_slices.cells import CHOOSING_BUCKETS, LOSS, ROUNDING, WEIGHT, Excess, Yardstick
from daskeval.core.weak_slices.choosing import Suspect, are_simple
from daskeval.statistics.statistic import State

# Outside the listed slices, a slice must keep this share of its excess, and be this many standard errors clear.
_KEPT_EXCESS = 1 / 3
_CLEAR = 3
_KEPT_CLARITY = 0.9  # or else this share of as many as it was


def excesses(cells: np.ndarray, suspects: Sequence[Suspect], yardstick: Yardstick) -> np.ndarray:
    """Each suspect's two excesses, along a last axis. The cells are by side, slice, any replicate, and stratum.

    The first is over the loss that it is compared with. The second shows that it stands out: it is over the other rows'
    loss in its own classes' shares, or else over the gap that they have from the baseline or the reference.
    """
    everything, inside = cells[:, :1], cells[:, 1:]
    own = inside[0]
    rest = everything - inside
    with np.errstate(all="ignore"):
        gap = yardstick.gap(_compared(cells, suspects, yardstick), everything)
        if yardstick.compared_with != "other rows":
            return np.stack([gap, gap - yardstick.gap(rest, everything)], axis=-1)
        is_elsewhere = rest[0, ..., WEIGHT] > ROUNDING * own[..., WEIGHT]
        as_elsewhere = own[..., WEIGHT] * rest[0, ..., LOSS] / rest[0, ..., WEIGHT]
        extra = np.where(is_elsewhere, own[..., LOSS] - as_elsewhere, 0)
        return np.stack([gap, extra.sum(axis=-1) / own[..., WEIGHT].sum(axis=-1)], axis=-1)


def _compared(cells: np.ndarray, suspects: Sequence[Suspect], yardstick: Yardstick) -> np.ndarray:
    """The suspects' cells, which follow those of all rows."""
    return yardstick.with_stand_ins(cells[:, 1:], cells[:, :1], are_simple(suspects))


def held_out_excesses(cells: np.ndarray, sums: State, suspects: Sequence[Suspect], yardstick: Yardstick) -> Uncertainty:
    """The same with their uncertainty, from cells that are by bucket."""
    by_bucket = cells[:, :, CHOOSING_BUCKETS:]
    whole = by_bucket.sum(axis=2)
    replicates = excesses(whole[:, :, None] - by_bucket, suspects, yardstick)

    weights = by_bucket[..., WEIGHT].sum(axis=-1, keepdims=True)
    compared = [weights[0, 1:], yardstick.others(_compared(weights, suspects, yardstick), weights[:, :1])]
    occupied = np.minimum(*((weight > 0).sum(axis=1) for weight in compared))
    effective = np.minimum(*map(effective_buckets, compared))
    buckets = Buckets(np.asarray(sum(compared))[..., 0] > 0, effective, sums["rows"][1:])
    variance = _unseen_variance(sums["powers"], [weight.sum(axis=1) for weight in compared], yardstick)
    found = jackknife(excesses(whole, suspects, yardstick), replicates, buckets, added_variance=variance)
    return found.only_where((occupied >= MIN_UNITS) & (effective >= MIN_EFFECTIVE_BUCKETS))


def _unseen_variance(powers: np.ndarray, weights: Sequence[np.ndarray], yardstick: Yardstick) -> np.ndarray:
    """A sound slice looks weak, and steadily so, if it happens to lack the rare rows that speak for it.

    Those are its own that save much loss, and the others' that lose much. Their size is that of the rows that most of
    the squares come from.
    """
    squares, cubes = powers.T
    with np.errstate(all="ignore"):
        saving, loss = np.nan_to_num(cubes / squares)
        variance = (saving / weights[0]) ** 2
        if yardstick.compared_with != "baseline":
            variance += (loss / weights[1]) ** 2
    return np.asarray(IMAGINED_ROWS * variance)


def are_confirmed(excess: Uncertainty) -> np.ndarray:
    """Which excesses are significant. The suspects share out the chance of an error, by their ranks."""
    shares = 1 / np.arange(1, len(excess.value) + 1)[:, None]
    is_significant = excess.p_value(np.zeros(1)) <= ALPHA * shares / shares.sum()
    return np.asarray((excess.value > 0) & is_significant)


def distinct_slices(
    confirmed: np.ndarray, suspects: Sequence[Suspect], by_pattern: Sequence[State], yardstick: Yardstick
) -> Iterator[int]:
    """The clearest of the confirmed suspects, then the clearest on the rows that it leaves, and so on."""
    comparisons = np.array([sum(span.comparisons for span in spans) for spans in suspects])
    covered = 0
    whole = left = _excess_outside(covered, suspects, by_pattern, yardstick)
    while confirmed.any():
        best = int(np.where(confirmed, left.clarity(comparisons), -np.inf).argmax())
        yield best
        covered |= 2 << best
        left = _excess_outside(covered, suspects, by_pattern, yardstick)
        is_clear = left.errors >= np.minimum(_CLEAR, _KEPT_CLARITY * whole.errors)
        confirmed = confirmed & is_clear & (left.total >= _KEPT_EXCESS * whole.total)


def _excess_outside(
    covered: int, suspects: Sequence[Suspect], by_pattern: Sequence[State], yardstick: Yardstick
) -> Excess:
    """Each suspect's excess on the rows that are in none of the slices with these bits."""
    sides = []
    for state in by_pattern:
        is_left = (state["patterns"] & covered) == 0
        is_member = (state["patterns"][is_left] >> np.arange(len(suspects) + 1)[:, None]) & 1
        sides.append(np.einsum("sp,p...->s...", is_member, state["cells"][is_left]))
    cells = np.array(sides)
    return yardstick.excess(_compared(cells, suspects, yardstick), cells[:, :1])
