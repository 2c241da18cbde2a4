"""An evaluator's state as bytes: a NumPy archive of arrays, with a header in JSON. Nothing in it is pickled."""

import io
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from daskeval.core.flattening import flatten, unflatten
from daskeval.core.passes.first import FirstPass
from daskeval.core.plan import plan_for_task
from daskeval.core.single_pass import RunningSummary
from daskeval.core.slots import Slot
from daskeval.core.summary import Summary
from daskeval.errors import InputError, listing
from daskeval.metrics.asked import is_python_metric, metric_text
from daskeval.naming import baseline_name, model_name
from daskeval.options.evaluate import EvaluateSpec
from daskeval.results import BASELINE, CANDIDATE
from daskeval.tallies import Tally
from daskeval.tasks import AnyTask

FORMAT = 2
_CODE_DIGEST = re.compile(r" #[0-9a-f]{32,}")  # of a Python metric, which changes with the version of Python


def state_to_bytes(spec: EvaluateSpec, running: RunningSummary | None, tally: Tally) -> bytes:
    """`running` is None before the first rows."""
    header: dict[str, Any] = {"format": FORMAT, "options": saved_options(spec), "task": None, "counts": tally.counts}
    arrays: dict[str, Any] = {}
    if running is not None:
        header["task"] = msgspec.to_builtins(running.first.plan.task)
        header["slots"] = [_slot_name(slot) for slot in running.first.slots]
        header["summary"], arrays = flatten(running.summary())
    file = io.BytesIO()
    np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    return file.getvalue()


def saved_options(spec: EvaluateSpec) -> dict[str, Any]:
    """The options that were given, with a Python metric's name in its place."""
    options = spec.given()
    if spec.metric:
        options["metric"] = [{"python": metric_text(item)} if is_python_metric(item) else item for item in spec.metric]
    return options


def _with_python_metrics(saved: Sequence[Any], given: Sequence[Any]) -> list[Any]:
    by_name = {metric_text(item): item for item in given}
    absent = [item["python"] for item in saved if not isinstance(item, str) and item["python"] not in by_name]
    if absent:
        raise InputError(f"Saved bytes hold no code. Give {listing(absent)} again, as in from_bytes(data, [metric]).")
    return [item if isinstance(item, str) else by_name[item["python"]] for item in saved]


def state_from_bytes(data: bytes, python_metrics: Sequence[Any]) -> tuple[EvaluateSpec, RunningSummary | None, Tally]:
    header, arrays = _opened(data)
    metrics = _with_python_metrics(header["options"].get("metric", ()), python_metrics)
    spec = EvaluateSpec.of(header["options"] | {"metric": metrics})
    tally = Tally(header.get("counts", {}))
    if header["task"] is None:
        return spec, None, tally
    if header["format"] == 1:
        _name_models_as_given(header, spec)
    first = FirstPass.of(plan_for_task(spec, msgspec.convert(header["task"], AnyTask)))
    summary = unflatten(Summary, header["summary"], arrays)
    if not set(map(_slot_name, first.slots)) <= set(header["slots"]):
        raise InputError("These metrics read other sums than those that were saved. Give the ones that it had.")
    places = [header["slots"].index(_slot_name(slot)) for slot in first.slots]
    own, *reference = (side.replace(states=[side.states[place] for place in places]) for side in summary.sides)
    running = RunningSummary(first)
    running.add(own.replace(reference=reference[0] if reference else None))
    return spec, running, tally


def _name_models_as_given(header: Mapping[str, Any], spec: EvaluateSpec) -> None:
    """Format 1 called them the candidate and the baseline."""
    first = spec.score or spec.prediction
    names = {CANDIDATE: model_name(first), BASELINE: baseline_name(spec.baseline, first)}
    for model in header["task"]["models"]:
        model["name"] = names[model["name"]]
    profile = header["summary"]["profile"]
    profile["score_totals"] = {names[role]: extent for role, extent in profile["score_totals"].items()}


def _opened(data: bytes) -> tuple[Mapping[str, Any], dict[str, np.ndarray]]:
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop("header").tobytes())
        version = header["format"]
    except Exception:  # zipfile and NumPy have many ways to say that bytes are not what they should be
        raise InputError("These bytes are not what Evaluator.to_bytes gave, or they are damaged.") from None
    if version not in range(1, FORMAT + 1):
        raise InputError(
            f"This evaluator was saved in format {version!r}, and this daskeval reads up to {FORMAT}. Upgrade it."
        )
    return header, arrays


def _slot_name(slot: Slot) -> str:
    name = _CODE_DIGEST.sub("", repr(tuple(slot)))
    return name.replace("CoarseHistogram", "Histogram")  # their states are alike, and a merge coarsens a finer one
