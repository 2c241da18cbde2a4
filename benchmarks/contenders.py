"""The programs that race on one evaluation: daskeval through each of its interfaces, its peers, and the decoder."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from benchmarks.case import DASKEVAL, Program, Race, no_answers, python
from benchmarks.datasets import Data
from benchmarks.peers.job import Job, answers_in

ENGINES = ("Polars", "DuckDB")
BINARY = {"label": "label", "score": "score"}
REGRESSION = {"label": "label", "prediction": "prediction"}

# The peers' bins are sized for these metrics. Both sides may be off by the error bound.
BOUNDED = ("roc_auc", "average_precision", "break_even", "median_ae", "ks", "best_f1")
# For these the peers keep the same bins, though daskeval's bound would need finer ones.
OPERATING_POINTS = ("recall_at", "precision_at")


def decoder(data: Data, columns: Sequence[str] = ()) -> Program:
    return Program("decoding", python("benchmarks.programs.decode", data.path, *columns), no_answers)


def read_result(stdout: str) -> dict[str, Any]:
    return {"answers": answers_in(json.loads(stdout))}


def flags(options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, values in options.items():
        for value in values if isinstance(values, list) else [values]:
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return words


@dataclass(frozen=True)
class Evaluation:
    data: Data
    options: Mapping[str, Any]
    classes: int = 2
    small_slices: bool = False
    url: str | None = None  # where the data is served, if it is not read from the disk
    env: Mapping[str, str] = field(default_factory=dict)

    @property
    def job(self) -> Job:
        shared = {item.name: self.options[item.name] for item in fields(Job) if item.name in self.options}
        source = self.url or str(self.data.path)
        return Job(
            source,
            self.data.form.suffix,
            classes=self.classes,
            small_slices=self.small_slices,
            options=self.options,
            **shared,
        )

    def plus(self, **options: Any) -> "Evaluation":
        return replace(self, options={**self.options, **options})

    def command(self, name: str = "daskeval") -> Program:
        argv = [DASKEVAL, "evaluate", self.job.source, *flags(self.options), "--format", "json"]
        return Program(name, argv, read_result, env=self.env)

    def table_command(self, name: str = "daskeval", **settings: Any) -> Program:
        """Prints the table for the terminal, which is short however many results there are."""
        return Program(name, [DASKEVAL, "evaluate", self.job.source, *flags(self.options)], no_answers, **settings)

    def job_file(self, file: Path, *arguments: str, name: str = "daskeval", top: str = "") -> Program:
        settings = {"paths": [self.job.source], **self.options}
        file.write_text(
            f"{top}[evaluate]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        )
        return Program(name, [DASKEVAL, "run", str(file), *arguments, "--format", "json"], read_result)

    def script(self, tool: str, held_as: str | None = None) -> Program:
        """A Python script, with daskeval or a peer."""
        arguments = [tool, json.dumps(asdict(self.job)), *([held_as] if held_as else [])]
        return Program(tool, python("benchmarks.programs.evaluate", *arguments), env=self.env)

    def tolerance(self, answer: str) -> float:
        if answer.endswith((" low", " high")):
            return 0.3 / self.data.rows**0.5  # a small part of an interval's width
        if self.options.get("exact"):
            return 1e-9
        if not answer.startswith(OPERATING_POINTS + BOUNDED):
            return 1e-5
        twice_the_bound = 2e-3 if " in " in answer or answer.startswith(OPERATING_POINTS) else 1e-4
        # The peers' bins suit the full sizes. With few rows, a single tie moves a value by more.
        return twice_the_bound * (10 if self.data.rows < 10_000_000 else 1)

    def race(self, peers: Sequence[str] = ENGINES, **changes: Any) -> Race:
        """By default, the command against both engines."""
        columns = [*self.job.columns, *(self.options[name] for name in ("baseline", "unit") if name in self.options)]
        columns += self.options.get("model", ())
        race = Race(
            self.data.rows,
            self.command(),
            [self.script(peer) for peer in peers],
            decode=decoder(self.data, columns),
            tolerance=self.tolerance,
        )
        return replace(race, **changes)
