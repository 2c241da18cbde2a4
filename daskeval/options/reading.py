"""How the rows of an input are read."""

from dataclasses import dataclass

from daskeval.errors import InputError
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
    names: tuple[str, ...] = option(
        "The columns of text files that have no header: once for all, or once for the input and each joined table.",
        "A,B,...",
        repeated=True,
    )

    def names_of(self, table: int) -> tuple[str, ...]:
        """The columns of one table's files that have no header. The input is table 0, and joined tables follow it."""
        has_lists = any("," in each for each in self.names)
        lists = [each.split(",") for each in self.names] if has_lists else [list(self.names)]
        if 1 < len(lists) <= table:
            raise InputError("Give --names once for all text files, or once for the input and once for each --join.")
        return tuple(name.strip() for name in lists[table if len(lists) > 1 else 0])
