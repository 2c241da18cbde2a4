"""How the rows of an input are read."""

from dataclasses import dataclass

from daskeval.options.declare import option
from daskeval.options.running import RunSpec


@dataclass(frozen=True, kw_only=True)
class ReadSpec(RunSpec):
    where: tuple[str, ...] = option("Keep the rows that match (= != < <= > >=).", "'COL OP VALUE'", repeated=True)
    encoding: str = option("The encoding of text files.", "NAME", default="utf-8")
    quoting: str | None = option(
        "How a text file's quotes work. Needed only where they can be read in two ways.",
        choices=("none", "double", "backslash"),
    )
