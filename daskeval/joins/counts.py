"""Reads the tally of a whole run as each join's counts, and refuses a join that went wrong."""

from collections.abc import Sequence

import numpy as np

from daskeval.errors import InputError
from daskeval.joins.join import Join
from daskeval.results import JoinCounts
from daskeval.tallies import Tally


def checked_counts(joins: Sequence[Join], tally: Tally) -> list[JoinCounts]:
    counted = []
    for join in joins:
        counted.append(_counts(join, tally))
        _check(join, counted[-1], tally)
    return counted


def _counts(join: Join, tally: Tally) -> JoinCounts:
    def count(name: str) -> int:
        return tally.counts.get(join.fact(name), 0)

    # Shards have keys of their own, and count them. Partitions share a small table's, and each has a set.
    used = count("used") + int(np.bitwise_count(tally.sets.get(join.fact("used"), 0)).sum())
    return JoinCounts(
        name=join.name,
        table=join.origin,
        keys=count("keys"),
        matched=count("matched"),
        unmatched=count("unmatched"),
        duplicates=count("rows") - count("keys"),
        unused=count("keys") - used,
        immature=count("immature"),
        null_keys=count("null_keys"),
        keeps_unmatched=join.unmatched == "keep",
    )


def _check(join: Join, counts: JoinCounts, tally: Tally) -> None:
    example = tally.examples.get(join.fact("unmatched"))
    rows = counts.matched + counts.unmatched
    if counts.immature and not rows:
        latest = np.datetime_as_string(np.datetime64(tally.highest[join.fact("latest")], "us"), "auto")
        raise InputError(
            f"The --within span of each of the {counts.immature:,} rows ends after the latest time in {join.origin}, "
            f"{latest} UTC. Join later events too, or shorten the span."
        )
    if rows and not counts.matched:
        in_time = ", and that the times of --within are in one zone" if join.window else ""
        raise InputError(
            f"None of the {rows:,} rows has a match in {join.origin}. The rows have keys such as {example}, and it has "
            f"keys such as {tally.examples[join.fact('key')]}. Check that --on pairs like with like{in_time}."
        )
    if counts.unmatched and join.unmatched == "error":
        raise InputError(
            f"There is no match in {join.origin} for {counts.unmatched:,} of the {rows:,} rows, such as the one with "
            f"{example}. If it lists only the positives, use --label {join.name}.matched. Otherwise leave those rows "
            "out with --unmatched drop, or give them nulls with --unmatched keep."
        )
    repeats = counts.matched - (counts.keys - counts.unused)
    if join.query and repeats:
        raise InputError(
            f"Rows share a judgement in {join.origin} ({repeats:,} too many), so it would count twice. "
            "List each item once for its query, and give --on both the query and the item."
        )
