"""The search for weak slices, and the worst rows."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks import rows
from benchmarks.case import Case, Program, Race, Stage, python
from benchmarks.contenders import BINARY, Evaluation, decoder
from benchmarks.targets import memory_under, seconds_under

ROWS = 100_000_000
PEER_ROWS = 1_000_000
PEER_MEMORY_MB = 8000  # left alone, it passes 20 GB on these columns
CATEGORIES = {"country": 40, "device": 4, "surface": 12, "site": 300}
SEARCHED = [*CATEGORIES, "age", "spend"]


def visits(random: np.random.Generator, count: int) -> pa.Table:
    """Clicks with four texts and two numbers. The scores are reversed for older people on one device."""
    clicks = rows.clicks(random, count)
    codes = {name: (kinds * random.random(count) ** 2).astype(int) for name, kinds in CATEGORIES.items()}
    age = random.integers(18, 90, count, np.int8)
    score = clicks["score"].to_numpy()
    texts = {name: pa.array([f"{name} {code}" for code in range(kinds)]) for name, kinds in CATEGORIES.items()}
    return pa.table(
        {
            "label": clicks["label"],
            "score": np.where((codes["device"] == 1) & (age >= 60), 1 - score, score),
            **{name: texts[name].take(codes[name]) for name in CATEGORIES},
            "age": age,
            "spend": random.lognormal(3, 1, count).round(2).astype(np.float32),
        }
    )


def _columns_of_first_slice(stdout: str) -> dict[str, Any]:
    words = json.loads(stdout)["found"][0]["where"].split()
    return {"answers": {f"first slice has {name}": 1 for name in SEARCHED if name in words}}


def find_slices(stage: Stage) -> Race:
    data = stage.data(visits, ROWS)
    columns = ",".join(SEARCHED)
    ours = replace(Evaluation(data, BINARY | {"find_slices": columns}).command(), read=_columns_of_first_slice)
    peer = python("benchmarks.peers.slices", data.path, stage.scaled(PEER_ROWS), columns)
    decode = decoder(data, ["label", "score", *SEARCHED])
    sliceline = Program("sliceline, on a hundredth of the rows", peer, memory_cap_mb=PEER_MEMORY_MB)
    return Race(data.rows, ours, [sliceline], decode=decode)


def worst(stage: Stage) -> Race:
    plain = Evaluation(stage.data(visits, ROWS), BINARY)
    return plain.plus(worst=1000, worst_column="age").race([], reference=plain.command("no `--worst`"))


CASES = [
    Case("find-slices", "`--find-slices` over six columns", find_slices, [seconds_under(25), memory_under(1000)]),
    Case("worst", "The worst 1,000 rows", worst),
]
