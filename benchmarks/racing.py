"""Time a case's programs in turn, and check that their answers agree."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.case import Case, Program, Race, Stage
from benchmarks.datasets import DATA
from benchmarks.measure import KERNELS, MB, measure
from benchmarks.results import Result, Timing, describe_machine

# A program is not run again once its runs add up to this many seconds.
OUR_ALLOWANCE, OTHERS_ALLOWANCE = 15, 3.5
# A peer is stopped when it has taken this many times as long as another peer, plus a second.
CLEARLY_SLOWER = 1.25
MEMORY_SHARE = 0.75


@contextmanager
def staged(case: Case, scale: float) -> Iterator[tuple[Stage, Race]]:
    DATA.mkdir(exist_ok=True)
    with ExitStack() as services:
        scratch = Path(services.enter_context(TemporaryDirectory(prefix="scratch-", dir=DATA)))
        stage = Stage(scale, scratch, services)
        yield stage, case.setup(stage)


@dataclass
class Stopwatch:
    launcher: Executor
    logs: Path
    timeout: float

    def time(self, program: Program, timing: Timing, give_up_after: float = math.inf) -> None:
        memory_mb = program.memory_cap_mb or MEMORY_SHARE * psutil.virtual_memory().total / MB
        seconds = min(give_up_after, self.timeout)
        kernels = None
        while kernels != (kernels := set(KERNELS.rglob("*.nbc"))):  # a run that compiles does not count
            program.before()
            run = self.launcher.submit(measure, program.argv, program.env, self.logs, seconds, memory_mb).result()
        timing.peak_mb, timing.cpu_seconds = max(timing.peak_mb, run.peak_mb), run.cpu_seconds
        if run.stopped == "out of time":
            timing.problem = f"stopped at {run.seconds:.1f} s"
        elif run.stopped:
            timing.problem = f"out of memory at {run.peak_mb / 1000:.1f} GB"
        elif run.status not in program.statuses:
            timing.problem = f"failed with status {run.status}"
            print((self.logs / "stderr").read_text(encoding="utf-8", errors="replace")[-2000:])
        else:
            printed = program.read((self.logs / "stdout").read_text(encoding="utf-8"))
            timing.runs.append(printed.get("seconds", run.seconds))
            timing.answers, timing.figures = printed.get("answers", {}), printed.get("figures", {})
            timing.process_seconds = run.seconds


def run_case(case: Case, *, scale: float, repeats: int, timeout: float, earlier: Result | None = None) -> Result:
    """With `earlier`, only daskeval is timed, and the peers' and decoder's timings are that result's."""
    with staged(case, scale) as (stage, race), ProcessPoolExecutor(1, get_context("spawn")) as launcher:
        for data in stage.inputs:
            data.warm()
        stopwatch = Stopwatch(launcher, stage.scratch, timeout)
        ours, reference, decode = (
            program and Timing(program.name) for program in (race.ours, race.reference, race.decode)
        )
        peers = [Timing(program.name) for program in race.peers]
        if earlier:
            decode, *peers = (timing and replace(timing, kept=True) for timing in (earlier.decode, *earlier.peers))

        def is_due(timing: Timing | None, allowance: float) -> bool:
            return bool(timing and not timing.kept and not timing.problem and sum(timing.runs) < allowance)

        for _ in range(repeats):
            for program, timing in (race.ours, ours), (race.reference, reference):
                if is_due(timing, OUR_ALLOWANCE):
                    stopwatch.time(program, timing)
            for program, timing in zip(race.peers, peers, strict=not earlier):
                best = min((peer.process_seconds for peer in peers if peer.finished), default=math.inf)
                if not timing.runs and is_due(timing, OTHERS_ALLOWANCE):
                    stopwatch.time(program, timing, math.inf if race.every_peer_finishes else CLEARLY_SLOWER * best + 1)
                elif is_due(timing, OTHERS_ALLOWANCE) and timing.process_seconds <= CLEARLY_SLOWER * best:
                    stopwatch.time(program, timing)
            if is_due(decode, OTHERS_ALLOWANCE / 3):
                stopwatch.time(race.decode, decode)

    if not race.has_filter and ours.answers.get("rows", race.rows) != race.rows:
        ours.problem = f"counted {ours.answers['rows']:,} rows of {race.rows:,}"
    for peer in peers:
        peer.disagreement = _disagreement(ours, peer, race.tolerance) if ours.finished and peer.finished else None
    for timing in filter(None, (ours, reference)):
        timing.answers = {}  # only the peers' are needed again
    return Result(case.name, scale, race.rows, ours, peers, reference, decode, describe_machine())


def _disagreement(ours: Timing, peer: Timing, tolerance: Callable[[str], float]) -> str | None:
    """Each answer of the peer's must be one of ours too."""
    if not peer.answers:
        return "gave no answers"
    for name, theirs in peer.answers.items():
        if name not in ours.answers:
            return f"daskeval gave no {name}"
        our, allowed = ours.answers[name], tolerance(name)
        if our != theirs and (None in (our, theirs) or not math.isclose(our, theirs, rel_tol=allowed, abs_tol=allowed)):
            return f"{name} is {theirs}, against daskeval's {our}"
    return None
