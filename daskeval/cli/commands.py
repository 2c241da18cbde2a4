"""`daskeval evaluate`, `cv` and `metrics`."""

import json
from typing import Any

import click

from daskeval.cli.shared import finish, format_option, spec_options
from daskeval.cli.topics import CommandByTopic
from daskeval.options.crossval import CrossvalSpec
from daskeval.options.evaluate import EvaluateSpec

_paths = click.argument("paths", metavar="PATH...", nargs=-1, required=True)


@click.command(cls=CommandByTopic)
@_paths
@spec_options(EvaluateSpec)
@format_option("markdown")
def evaluate(paths: tuple[str, ...], output_format: str, **options: Any) -> None:
    """Turn prediction files into metrics.

    PATH is a file, folder, glob or URL (s3://, gs://, abfs://) of Parquet, CSV, JSON, ORC or Arrow.

    \b
      daskeval evaluate preds/ --label clicked --score p --by country
      daskeval evaluate preds.csv --label price --prediction guess --output out/
    """
    spec = EvaluateSpec.of(options | {"progress": True, "figures": False})
    from daskeval.api.evaluate import run_evaluation

    finish(run_evaluation(list(paths), spec), output_format)


@click.command(cls=CommandByTopic)
@_paths
@spec_options(CrossvalSpec)
@format_option("markdown")
def cv(paths: tuple[str, ...], output_format: str, **options: Any) -> None:
    """Cross-validate models and choose one.

    PATH holds the features and the label, in any form that evaluate reads.

    \b
      daskeval cv train/ --label y --estimator sklearn.linear_model.Ridge \\
          --param alpha=0.1,1,10 --test-size 0.2 --output out/
    """
    spec = CrossvalSpec.of(options | {"progress": True})
    from daskeval.api.crossval import run_search

    finish(run_search(list(paths), spec), output_format)


@click.command()
@format_option()
def metrics(output_format: str) -> None:
    """List the metrics: name, task, direction and definition."""
    from daskeval.metrics import CATALOGUE
    from daskeval.report.terminal import print_catalogue

    entries = [
        {"name": title, "task": m.family.task, "direction": m.better, "default": m.default, "definition": m.definition}
        for title, m in CATALOGUE.items()
    ]
    if output_format == "json":
        click.echo(json.dumps(entries, indent=1))
    else:
        print_catalogue(entries)
