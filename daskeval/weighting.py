"""What the options, the result and the report all call a row's weight."""


def weight_name(weight: str | None, negative_rate: str | None) -> str | None:
    """Name the column that holds the rows' weights. With `--negative-rate` it is made, and named after its formula."""
    return weight if negative_rate is None else f"{weight or 1} / {negative_rate} on negatives"
