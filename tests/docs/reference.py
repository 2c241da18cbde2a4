"""Writes docs/metrics.md from the catalogue: `python -m tests.docs.reference`."""

from itertools import groupby
from pathlib import Path

from daskeval.metrics import CATALOGUE

PAGE = Path(__file__).parents[2] / "docs" / "metrics.md"
INTRODUCTION = """\
<!-- Written by `python -m tests.docs.reference`. -->
# Metrics

Bold names are reported by default, as far as the columns allow. `--metric NAME` reports only the named ones, and
gathers only what they need. `@x` is a parameter, as in `recall_at_fpr@0.01`. In formulas y is the label and p the
prediction or probability, and sums and means are weighted. The names of scikit-learn's functions, such as
`roc_auc_score`, are accepted too. A loss keeps its sign, so there are no `neg_` names.

The definitions are scikit-learn's, in float64, except where its answer would mislead:

- An undefined value is `null`, with a note that says why, rather than 0 or a huge number.
- Averages cover the classes that are true or predicted in the slice. There an undefined precision or recall counts as
  0, and an undefined AUC is left out, with a note. With [several labels](multilabel.md), they cover every label.
- `log_loss` clips at float64's epsilon, whatever the column's type.

With a positive class, precision, recall, ROC AUC and their like are that class's. Without one they have a row for each
class, against the rest. With several outputs there is a row for each, and one for their mean (for `max_error`, their
maximum).
"""


def page():
    lines = [INTRODUCTION]
    for family, metrics in groupby(CATALOGUE.values(), key=lambda metric: metric.family.title):
        lines += [f"## {family}", "", "| Name | Definition | Better | Interval |", "|---|---|---|---|"]
        for metric in metrics:
            name = f"**`{metric.title}`**" if metric.default else f"`{metric.title}`"
            definition = metric.definition.replace("|", "\\|")
            better = (metric.better or "") if metric.best is None else f"nearer {metric.best:g}"
            lines.append(f"| {name} | {definition} | {better} | {(metric.interval or '').capitalize()} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
