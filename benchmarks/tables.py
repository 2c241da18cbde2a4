"""Results as Markdown tables, and as a line for the terminal."""

from collections.abc import Mapping, Sequence

from benchmarks.case import Case
from benchmarks.results import Result, Timing
from benchmarks.targets import Target


def markdown(rows: Sequence[Mapping[str, str]]) -> str:
    """Columns that are empty throughout are left out."""
    names = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    columns = [name for name in names if any(row.get(name) for row in rows)]
    lines = [columns, ["---"] * len(columns), *([row.get(name, "") for name in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


def count(value: float) -> str:
    for size, suffix in (1e12, "T"), (1e9, "B"), (1e6, "M"):
        if value >= size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:,.0f}"


def _time(timing: Timing) -> str:
    if not timing.finished:
        return str(timing.problem)
    seconds = f"{timing.seconds:.3f}" if timing.seconds < 0.1 else figure(timing.seconds)
    return f"{seconds} s{'†' if timing.kept else ''}"


def _cost(timing: Timing) -> str:
    return f"{_time(timing)}, {timing.peak_mb:,.0f} MB ({len(timing.runs)})" if timing.finished else _time(timing)


def _peer(peer: Timing) -> str:
    return f"{peer.name} {_cost(peer)}" + (f", **disagrees**: {peer.disagreement}" if peer.disagreement else "")


def is_met(target: Target, result: Result) -> bool:
    measured = target.measured(result)
    return measured is not None and target.is_met_by(measured)


def _verdict(target: Target, result: Result) -> str:
    measured = target.measured(result)
    if measured is None:
        return f"{target}: **not measured**"
    return f"{target}: {'met' if is_met(target, result) else '**missed**'}, {figure(measured)}{target.unit}"


def speed(result: Result) -> float | None:
    peer = result.fastest_peer()
    return peer.seconds / result.ours.seconds if peer and result.ours.finished else None


def cells(case: Case, result: Result | None) -> dict[str, str]:
    work = {"Case": f"{case.work}<br>`{case.name}`".removeprefix("<br>")}
    if not result:
        return work | {"daskeval": "not run", "Targets": "<br>".join(map(str, case.targets))}
    fastest, ratio = result.fastest_peer(), speed(result)
    scale = "" if result.scale == 1 else f" (**scale {result.scale:g}**)"
    peers = sorted(result.peers, key=lambda peer: peer is not fastest)
    return work | {
        "Rows": count(result.rows) + scale if result.rows else "",
        "daskeval": _cost(result.ours) if result.ours.finished else f"**{result.ours.problem}**",
        "Peers": "<br>".join(map(_peer, peers)),
        "Speed": "" if ratio is None else f"{figure(ratio)}x" if ratio >= 1 else f"**{figure(ratio)}x, slower**",
        "Reference": f"{result.reference.name}: {_cost(result.reference)}" if result.reference else "",
        "Decoding": _time(result.decode) if result.decode else "",
        "Targets": "<br>".join(_verdict(target, result) for target in case.targets),
    }


def brief_cells(case: Case, result: Result | None) -> dict[str, str]:
    """A row of the manual: only the fastest peer, and only the targets that are missed."""
    whole = cells(case, result)
    brief = {name: whole.get(name, "") for name in ("Case", "Rows", "daskeval")}
    if not result:
        return brief
    fastest = result.fastest_peer()
    return brief | {
        "Against": _peer(fastest) if fastest else whole["Reference"] or whole["Peers"],
        "Speed": whole["Speed"],
        "Missed": "<br>".join(str(target) for target in case.targets if not is_met(target, result)),
    }


def plain_lines(case: Case, result: Result) -> str:
    shown = (f"  {name}: {text}" for name, text in cells(case, result).items() if text and name != "Case")
    timings = filter(None, (result.ours, result.reference, *result.peers, result.decode))
    cpu = ", ".join(f"{timing.name} {timing.cpu_seconds:.2f} s" for timing in timings)
    return "\n".join([*shown, f"  CPU: {cpu}"]).replace("<br>", "; ")
