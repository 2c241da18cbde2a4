"""Seeded tables that look like real models' predictions."""

import numpy as np
import pyarrow as pa
from numpy.random import Generator

JANUARY = np.datetime64("2025-01-01", "ms")
DAY_MS = 86_400_000


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits))


def _text(codes: np.ndarray, values: list[str]) -> pa.Array:
    return pa.array(values).take(codes)


def _skewed(random: Generator, rows: int, kinds: int) -> np.ndarray:
    """Codes below `kinds`, of which the first are the most common."""
    return (kinds * random.random(rows) ** 2).astype(np.int32)


def _zipf(random: Generator, rows: int, kinds: int, exponent: float) -> np.ndarray:
    """Codes below `kinds`, where the k-th is `k ** exponent` times rarer than the first."""
    shares = 1 / np.arange(1, kinds + 1) ** exponent
    return random.choice(kinds, rows, p=shares / shares.sum())


def clicks(random: Generator, rows: int, slices: int = 200) -> pa.Table:
    """Two click models, with a ROC AUC near 0.8, for one click in six."""
    segment = _skewed(random, rows, slices)
    known = random.normal(-2.2, 1.3, rows) + 0.3 * np.sin(segment)
    learnt = known + random.normal(0, 0.5, rows)
    return pa.table(
        {
            "label": (random.random(rows) < _sigmoid(learnt + random.normal(0, 0.5, rows))).astype(np.int8),
            "score": _sigmoid(learnt).astype(np.float32),
            "baseline": _sigmoid(known).astype(np.float32),
            "segment": _text(segment, [f"s{code:06}" for code in range(slices)]),
        }
    )


def precise_clicks(random: Generator, rows: int) -> pa.Table:
    """Float64 scores, nearly all distinct."""
    score = _sigmoid(random.normal(-2.2, 1.4, rows))
    return pa.table({"label": (random.random(rows) < score).astype(np.int8), "score": score})


def click_log(random: Generator, rows: int) -> pa.Table:
    """Clicks, with the other columns that a log has."""
    table = clicks(random, rows)
    label, score = table["label"].to_numpy(), table["score"].to_numpy()
    columns = {
        "outcome": _text(label, ["ignored", "clicked"]),
        "gappy_score": pa.array(score, mask=random.random(rows) < 0.02),
        "saturated_score": _sigmoid(6 * np.log(score / (1 - score), dtype=np.float64) + 8).astype(np.float32),
        "weight": random.lognormal(0, 0.7, rows).astype(np.float32),
        "device": _text(_skewed(random, rows, 4), ["phone", "desktop", "tablet", "tv"]),
        "ts": JANUARY + np.sort(random.integers(0, 28 * DAY_MS, rows)),
        "user": random.integers(0, 1_000_000, rows),
    }
    return pa.table({**dict(zip(table.column_names, table.columns, strict=True)), **columns})


def ad_log(random: Generator, rows: int, models: int = 1, sites: int = 300, skew: float = 1) -> pa.Table:
    """A night's impressions, of which one in 25 is clicked. Sites, countries and users have rates of their own."""
    slices = {"country": 40, "device": 4, "site": sites}
    codes = {name: _zipf(random, rows, kinds, skew) for name, kinds in slices.items()}
    user = random.integers(0, 5_000_000, rows)
    known = random.normal(-4, 1.1, rows) + 0.6 * np.sin(codes["site"]) + 0.3 * np.cos(codes["country"])
    scores = {"baseline": known + random.normal(0, 0.3, rows), "score": known + random.normal(0, 0.2, rows)}
    for model in range(1, models):
        scores[f"score_{model}"] = known + random.normal(0, 0.2 + 0.02 * model, rows)
    return pa.table(
        {
            "label": (random.random(rows) < _sigmoid(known + 0.5 * np.sin(user))).astype(np.int8),
            **{name: _sigmoid(logits).astype(np.float32) for name, logits in scores.items()},
            **{name: _text(codes[name], [f"{name}{code:03}" for code in range(slices[name])]) for name in slices},
            "user": user,
            "weight": random.lognormal(0, 0.7, rows).astype(np.float32),
        }
    )


def prices(random: Generator, rows: int, dtype: str = "float32") -> pa.Table:
    expected = random.lognormal(3, 0.6, rows)
    label = expected * random.lognormal(0, 0.2, rows)
    return pa.table({"label": label.astype(dtype), "prediction": expected.astype(dtype)})


def _class_probabilities(random: Generator, rows: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    label = random.integers(0, classes, rows, dtype=np.int16)
    signal = np.float32(1 + np.log10(classes))
    evidence = random.standard_normal((rows, classes), dtype=np.float32)
    evidence[np.arange(rows), label] += signal
    odds = np.exp(signal * evidence)
    return label, odds / odds.sum(axis=1, keepdims=True)


def class_columns(random: Generator, rows: int, classes: int = 10) -> pa.Table:
    label, scores = _class_probabilities(random, rows, classes)
    return pa.table({"label": label, **{f"p_{index}": scores[:, index] for index in range(classes)}})


def class_lists(random: Generator, rows: int, classes: int) -> pa.Table:
    label, scores = _class_probabilities(random, rows, classes)
    offsets = np.arange(rows + 1, dtype=np.int32) * classes
    return pa.table({"label": label, "scores": pa.ListArray.from_arrays(offsets, scores.ravel())})


def class_guesses(random: Generator, rows: int, classes: int) -> pa.Table:
    """Predicted classes. Mistakes fall on neighbouring classes."""
    label = random.integers(0, classes, rows, dtype=np.int32)
    slip = np.where(random.random(rows) < 0.8, 0, random.integers(1, 20, rows))
    return pa.table({"label": label, "prediction": ((label + slip) % classes).astype(np.int32)})


def label_columns(random: Generator, rows: int, labels: int) -> pa.Table:
    """Labels that are true of 1% to 25% of the rows, with calibrated scores."""
    logits = 2 * random.standard_normal((labels, rows), np.float32) + np.linspace(-1.8, -6.5, labels)[:, None]
    scores = _sigmoid(logits).astype(np.float32)
    true = (random.random(scores.shape, np.float32) < scores).astype(np.int8)
    return pa.table(
        {f"{name}_{index}": each[index] for name, each in (("y", true), ("p", scores)) for index in range(labels)}
    )


def tag_lists(random: Generator, rows: int, tags: int) -> pa.Table:
    """Each row has 5 tags in question, of which the first are true and the last predicted."""
    topic = _zipf(random, rows, tags, exponent=1)
    in_question = (topic[:, None] + random.integers(1, 40, (rows, 5)).cumsum(axis=1)) % tags
    place = np.arange(5)
    chosen = {"tags": place < random.integers(1, 6, (rows, 1)), "predicted": place >= random.integers(0, 5, (rows, 1))}
    offsets = {name: np.append(0, mask.sum(axis=1).cumsum()).astype(np.int32) for name, mask in chosen.items()}
    return pa.table({name: pa.ListArray.from_arrays(offsets[name], in_question[chosen[name]]) for name in chosen})


def searches(random: Generator, rows: int, queries: int) -> pa.Table:
    """Each query's rows are spread over all the files."""
    query = random.integers(0, queries, rows)
    logits = random.normal(-1.8, 1.3, rows) + 0.5 * np.sin(query)
    label = (random.random(rows) < _sigmoid(logits)).astype(np.int8)
    return pa.table({"query": query, "label": label, "score": _sigmoid(logits).astype(np.float32)})
