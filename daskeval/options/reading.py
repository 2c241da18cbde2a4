"""How the rows of an input are read."""

from dataclasses import dataclass

from daskeval.options.declare import option
from daskeval.options.running import RunSpec


@dataclass(frozen=True, kw_only=True)
class ReadSpec(RunSpec):
    where: tuple[str, ...] = option(
        "Keep the rows that match: 'country = DE', or any SQL condition on one row.", "SQL", repeated=True
    )
    column: tuple[str, ...] = option(
        "Derive a column, which any other option may name.", "'NAME = SQL'", repeated=True, is_definition=True
    )
    encoding: str = option("The encoding of text files.", "NAME", default="utf-8")
    quoting: str | None = option(
        "How a text file's quotes work. Needed only where they can be read in two ways.",
        choices=("none", "double", "backslash"),
    )
