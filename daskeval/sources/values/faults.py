"""What a reader of values raises."""


class BadValue(Exception):
    """A column cannot be read as asked. Whoever knows the file and the column words the InputError."""

    def __init__(self, problem: str, cell: str | None = None) -> None:
        super().__init__(problem)
        self.cell = cell


class BadNotation(BadValue):
    """A column holds numbers or dates, but it is not clear which."""
