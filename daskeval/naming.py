"""What the options, the result and the report all call a model, and a row's weight."""

from collections.abc import Sequence

NO_MODEL = "(none)"


def model_name(columns: Sequence[str]) -> str:
    """Name a model after the columns or patterns that were given for it."""
    return ",".join(columns) or NO_MODEL


def baseline_name(baseline: Sequence[str], first_model: Sequence[str]) -> str:
    """A model may be compared with itself, as a check, and then needs a second name."""
    return model_name(baseline) + (" (baseline)" if list(baseline) == list(first_model) else "")


def weight_name(weight: str | None, negative_rate: str | None) -> str | None:
    """Name the column that holds the rows' weights. With `--negative-rate` it is made, and named after its formula."""
    return weight if negative_rate is None else f"{weight or 1} / {negative_rate} on negatives"
