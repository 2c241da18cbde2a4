"""Logs as they are kept, which need SQL before they can be evaluated."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from benchmarks import rows
from benchmarks.case import DASKEVAL, Case, Program, Race, Stage, python
from benchmarks.contenders import BINARY, Evaluation, decoder, flags, read_result
from benchmarks.peers.filtered import CONDITION, SLICE
from benchmarks.peers.formula import FORMULA, THRESHOLD
from benchmarks.targets import faster

COUNTRIES = {"US": 0.35, "GB": 0.15, "DE": 0.1, "FR": 0.1, "BR": 0.1, "IN": 0.1, "JP": 0.05, "MX": 0.05}
AGENTS = [f"{system}/{version}" for system in ("ios", "android", "windows", "macos") for version in range(10, 20)]


def impressions(random: np.random.Generator, count: int) -> pa.Table:
    """Clicks with a country, a user agent, and a flag for bots that is sometimes null."""
    countries = random.choice(len(COUNTRIES), count, p=list(COUNTRIES.values()))
    clicks = rows.clicks(random, count)
    return pa.table(
        {
            "label": clicks["label"],
            "score": clicks["score"],
            "country": pa.array(list(COUNTRIES)).take(countries),
            "agent": pa.array(AGENTS).take(random.integers(len(AGENTS), size=count)),
            "is_bot": pa.array(random.random(count) < 0.05, mask=random.random(count) < 0.1),
        }
    )


def filtered(stage: Stage) -> Race:
    data = stage.data(impressions, 1_000_000_000)
    work = Evaluation(data, BINARY | {"where": CONDITION, "column": f"os = {SLICE}", "by": "os"})
    peers = [Program(peer, python("benchmarks.peers.filtered", peer, data.path)) for peer in ("DuckDB", "Polars")]
    decode = decoder(data, ["label", "score", "country", "agent", "is_bot"])
    return replace(work.race([]), peers=peers, decode=decode, has_filter=True)


def formula(stage: Stage) -> Race:
    data = stage.data(rows.ad_log, 1_000_000_000)
    options = {"score": "score", "threshold": THRESHOLD, "metric": [f"saved = {FORMULA}"], "by": "site"}
    peers = [Program(peer, python("benchmarks.peers.formula", peer, data.path)) for peer in ("DuckDB", "Polars")]
    command = Program(
        "daskeval", [DASKEVAL, "evaluate", str(data.path), *flags(options), "--format", "json"], read_result
    )
    return Race(data.rows, command, peers, decode=decoder(data, ["label", "score", "weight", "site"]))


CASES = [
    Case("sql", "A SQL filter and a derived slice", filtered, [faster(2)]),
    Case("formula", "A formula by 300 slices", formula, [faster(1, "DuckDB")]),
]
