"""Small logs, and the ways to save them."""

import numpy as np
import pandas as pd

BINARY = {"label": "y", "score": "p"}
COUNTS = ("matched", "unmatched", "duplicates", "unused")


def log(rows=3000, seed=0):
    random = np.random.default_rng(seed)
    p = random.random(rows).round(6)
    columns = {"id": 2**60 + random.permutation(rows), "p": p, "y": (random.random(rows) < p) * 1}
    return pd.DataFrame(columns | {"user": random.integers(0, 300, rows), "site": random.choice(list("abc"), rows)})


def save(folder, frame, parts=3, form="parquet"):
    """Write a folder for each part, which makes as many partitions."""
    frame = pd.DataFrame(frame)
    for part, rows in enumerate(np.array_split(np.arange(len(frame)), parts)):
        path = folder / str(part) / f"rows.{form}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if form == "jsonl":
            frame.iloc[rows].to_json(path, orient="records", lines=True)
        else:
            getattr(frame.iloc[rows], f"to_{form}")(path, index=False)
    return folder


def counts(result, table=0):
    join = result.to_dict()["joins"][table]
    return tuple(join[name] for name in COUNTS)


def figures(result):
    document = result.to_dict()
    return {key: document[key] for key in ("rows", "metrics", "curves", "joins")}


def hours(*values):
    return pd.Timestamp("2027-01-01") + pd.to_timedelta(list(values), "h")
