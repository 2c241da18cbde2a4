"""Result documents written out by hand, for the sizes and the texts that a real run would take long to make."""

from daskeval.results.stored import from_document

DIRECTIONS = {"accuracy": "higher", "roc_auc": "higher", "log_loss": "lower", "tp": "higher", "recall": "higher"}
HOSTILE = [
    "<b id=x>猫</b>",
    "</script><script>window.attacked=1</script>",
    '"><img src=x onerror="window.attacked=1">',
    "=1+1",
    "$\\undefined{x}$ & $",
    "\x1b[2J\x9b31m\r\n\u202eevil",
    "[bold red]rich[/]",
    "_underscore",
]


def opened(document):
    """What the report reads: an evaluation's typed result, or a search's document as it is."""
    if document["command"] == "cv":
        return document
    named = [entry["metric"] for entry in (*document["metrics"], *(document["worse"] or ()))]
    gated = [entry["rule"].split()[0] for entry in document["gates"]]
    return from_document(document | {"directions": {name: DIRECTIONS.get(name) for name in named + gated}})


def row(metric, value, slice=None, **fields):
    nulls = ["class", "output", "interval", "threshold", "note", "baseline", "delta", "delta_error_bound"]
    blank = dict.fromkeys([*nulls, "delta_interval"])
    return {"metric": metric, "slice": slice or {}, "rows": 1000, "value": value, "error_bound": 0.0} | blank | fields


def evaluation(metrics, task="binary", **fields):
    return {
        "schema": 1,
        "command": "evaluate",
        "version": "0.1",
        "created": "2027-01-31T02:00:00Z",
        "seconds": 1.5,
        "options": {"label": ["y"]},
        "inputs": ["preds/"],
        "fingerprint": "f00d",
        "notes": [],
        "task": task,
        "rows": 1000,
        "dropped": 0,
        "files": 2,
        "files_read": 2,
        "directions": DIRECTIONS,
        "metrics": metrics,
        "confusion": None,
        "curves": [],
        "gates": [],
        "verdict": None,
        "worse": None,
        "thresholds": None,
        "distributions": {},
    } | fields


def sliced(names, metrics=("roc_auc", "log_loss"), column="g"):
    """The first slice is the best on the first metric, and the last is the worst."""
    rows = [row(metric, 0.8) for metric in metrics]
    for place, name in enumerate(names):
        values, value = {column: name}, 0.9 - 0.4 * place / len(names)
        rows += [row(metric, value, values, interval=[value - 0.05, value + 0.05]) for metric in metrics]
    return evaluation(rows)


def gate(rule, verdict, value, slice=None, note=None):
    interval = [value - 0.01, value + 0.01]
    return {"rule": rule, "slice": slice or {}, "verdict": verdict, "value": value, "interval": interval} | {
        "rows": 500,
        "note": note,
    }


def many_classes(names):
    """Each class is mistaken for the next, and the later ones more often."""
    size = len(names)
    cells = [[place, place, 100] for place in range(size)] + [
        [place, (place + 1) % size, place + 1] for place in range(size)
    ]
    confusion = {"classes": names, "counts": None, "cells": cells}
    if size <= 1000:
        confusion |= {"counts": [[0] * size for _ in names], "cells": None}
        for truth, guess, count in cells:
            confusion["counts"][truth][guess] = count
    recalls = [row("recall", 100 / (101 + place), **{"class": name}) for place, name in enumerate(names)]
    curves = [
        {"kind": "roc", "model": "candidate", "class": name, "fpr": [0, 0.2, 1], "tpr": [0, 0.7, 1]}
        | {"threshold": [None, 0.5, 0]}
        for name in names[:20]
    ]
    return evaluation([row("accuracy", 0.5), *recalls], "multiclass", confusion=confusion, curves=curves)


def hostile(names=HOSTILE):
    """Every field that a user can fill holds the names."""
    document, text = many_classes(names), " ".join(names)
    document["metrics"] += sliced(names, column=text)["metrics"][2:]
    document["metrics"][0]["note"] = text
    return document | {
        "options": {"label": [text], "where": names},
        "inputs": names,
        "notes": names,
        "positive": names[0],
        "verdict": "fail",
        "gates": [gate(f"roc_auc >= 0.9 by {text}", "fail", 0.5, {text: name}, name) for name in names],
        "worse": [
            {"metric": "roc_auc", "slice": {text: name}, "rows": 9, "delta": -0.1, "delta_interval": [-0.2, -0.05]}
            | {"harm": 0.1}
            for name in names
        ],
    }


def search(values, name="ridge__alpha"):
    """The error is least for the middle value, and the first candidate failed."""
    best = len(values) // 2
    errors = [1 + abs(place - best) / len(values) for place in range(len(values))]
    training = {"train": [0.5, 0.7], "train_mean": 0.6}
    candidates = [
        {"params": {name: value}, "model": None, "error": None, "fit_time": [0.1, 0.3], "score_time": [0.1, 0.1]}
        | {"diagnosis": "good fit" if place == best else "underfit", "nonzero": None}
        | {"remedy": None if place == best else "Regularise less."}
        | {"metrics": {"mse": {"test": [e - 0.1, e + 0.1], "mean": e, "std": 0.1, "pooled": e} | training}}
        for place, (value, e) in enumerate(zip(values, errors, strict=True))
    ]
    candidates[0] |= {"error": f"ValueError: bad {values[0]}", "metrics": {}, "diagnosis": None, "remedy": None}
    curve = {"model": None, "param": name, "values": values, "test": [None, *errors[1:]]}
    curve |= {"train": [0.6] * len(values), "test_std": [0.1] * len(values)}
    fields = {"command": "cv", "folds": 2, "split": "kfold", "features": ["a", "b"], "best": best, "metric": "mse"}
    fields |= {"directions": {"mse": "lower"}, "reason": "It has the lowest mse.", "constant": 4.0, "test_rows": 200}
    fields |= {"candidates": candidates, "test": {"mse": 1.25}, "validation_curves": [curve]}
    fields |= {"warnings": [{"message": "ConvergenceWarning: too few steps", "count": 3}]}
    fields |= {"learning_curve": {"rows": [10, 100], "train": [0.1, 0.6], "test": [3.0, 1.0], "test_std": [1.0, 0.1]}}
    document = evaluation([], "regression") | fields
    del document["metrics"]
    return document


def history(days):
    """The second run broke, and the last failed its gate."""
    from datetime import date, timedelta

    runs = [
        {"date": str(date(2027, 1, 1) + timedelta(day)), "location": "runs", "command": "evaluate", "status": "done"}
        | {"error": None, "gates": [], "rows": 1000 + day, "verdict": "pass" if day < days - 1 else "fail"}
        | {"metrics": [{"metric": "roc_auc", "value": 0.8 - day / days / 10, "interval": [0.68, 0.82]}]}
        for day in range(days)
    ]
    runs[1] |= {"status": "failed", "error": "No files for <b id=x>", "rows": None, "verdict": None, "metrics": []}
    place = {"model": None, "slice": {"country": "BR"}, "class": None, "pooled_slices": 0}
    runs[-1]["gates"] = [{"rule": "roc_auc >= 0.75 by country", "models": [], "count": 1, "checks": [place]}]
    return {"schema": 1, "runs": runs}
