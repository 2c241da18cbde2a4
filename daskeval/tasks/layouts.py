"""Pairs up the columns of a task with several labels or outputs: patterns, repeated names, and lists."""

from collections.abc import Collection, Sequence
from enum import Enum, auto

from daskeval.batches import NO_LIST, Column, Kind, Preview
from daskeval.errors import InputError, listing
from daskeval.record import Record
from daskeval.spelling import class_name, is_fraction, is_number, sorted_classes
from daskeval.tasks.score_columns import expanded, is_pattern, positions_in


class Form(Enum):
    """How a row's values are laid out."""

    NAMES = auto()  # a column for each, named one by one
    PATTERN = auto()  # a column for each, known by what `*` matched
    VECTOR = auto()  # one column, of lists with a number for each
    TAGS = auto()  # one column, of lists that name those that apply


class Layout(Record):
    """The columns that one option stands for."""

    form: Form
    columns: tuple[str, ...]
    names: tuple[str, ...] = ()  # of the labels or outputs; those of a vector are its positions

    @property
    def has_columns(self) -> bool:
        return self.form in (Form.NAMES, Form.PATTERN)

    def in_order_of(self, names: Sequence[str]) -> "Layout":
        column_of = dict(zip(self.names, self.columns, strict=True))
        return self.replace(columns=tuple(column_of[name] for name in names), names=tuple(names))


class FirstLists(Record):
    """What the first rows show of a column of lists."""

    sizes: set[int]
    items: set[str]  # spelt as classes

    @staticmethod
    def of(name: str, preview: Preview) -> "FirstLists":
        column = Column(name, Kind.TAGS)
        sample = preview.sample([column])
        if sample is None:
            return FirstLists(set(), set())
        sizes, items = sample.columns[column]
        return FirstLists(set(sizes.tolist()) - {NO_LIST}, {class_name(item) for item in items.values if item})

    @property
    def width(self) -> int:
        """How many numbers each list has, or 0 if they differ in length or hold anything else."""
        return max(self.sizes) if len(self.sizes) == 1 and all(map(is_number, self.items)) else 0

    @property
    def are_indicators(self) -> bool:
        """Whether they are lists of 0/1. As tags, 0 and 1 would make lists of up to two, of different lengths."""
        return self.items <= {"0", "1"} and (self.width == 2 or max(self.sizes, default=0) > 2)

    @property
    def are_tags(self) -> bool:
        """Lists of one length are no tags if they hold fractions, or if a stray number is all that mars 0/1 lists."""
        has_fractions = self.width > 0 and any(map(is_fraction, self.items))
        are_marred = self.items > {"0", "1"} and self.width > len(self.items)
        return not (self.are_indicators or has_fractions or are_marred)


def layout_of(given: Sequence[str], preview: Preview, taken: Collection[str], may_be_tags: bool) -> Layout:
    """What an option's names and patterns stand for. A pattern passes over the columns that others have `taken`."""
    if any(is_pattern(item, preview) for item in given):
        return _of_patterns(given, preview, taken)
    if len(given) > 1:
        return Layout(Form.NAMES, tuple(given), tuple(map(class_name, given)))
    if may_be_tags and FirstLists.of(given[0], preview).are_tags:
        return Layout(Form.TAGS, tuple(given))
    positions = positions_in(given[0], preview) if may_be_tags or preview.is_vector(given[0]) else []
    if len(positions) < 2:
        raise InputError(
            f"Column {given[0]!r} has one value in a row, where there are several labels. "
            "Give a column for each label, or one of lists such as [0.1, 0.7, 0.2]."
        )
    return Layout(Form.VECTOR, tuple(given), tuple(positions))


def _of_patterns(given: Sequence[str], preview: Preview, taken: Collection[str]) -> Layout:
    columns, names = expanded(given, preview, taken)
    _check_distinct(names)
    layout = Layout(Form.PATTERN, tuple(columns), tuple(names))
    # A file may store `p_10` before `p_2`, but a list that they pair with does not.
    are_positions = set(names) == set(map(str, range(len(names))))
    return layout.in_order_of(sorted_classes(names)) if are_positions else layout


def _check_distinct(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        raise InputError(f"One name comes twice among {listing(names)}. Name each label once.")


def paired_up(layouts: Sequence[Layout], stated: Sequence[str] = ()) -> tuple[list[Layout], tuple[str, ...]]:
    """The layouts with their columns in one order, and the names in that order: those `stated`, or else their own."""
    _check_distinct(stated)
    fixed = [layout for layout in layouts if layout.form is not Form.TAGS]
    if not fixed:
        return list(layouts), tuple(stated)
    first = next((layout for layout in fixed if layout.has_columns), fixed[0])
    _check_distinct(first.names)
    if stated and len(stated) != len(first.names):
        raise InputError(f"--classes names {len(stated)} labels, but {listing(first.columns)} has {len(first.names)}.")
    paired = [_paired(layout, first) for layout in layouts]
    if set(stated) == set(first.names):  # they only give the order, which lists need
        paired = [layout.in_order_of(stated) if layout.has_columns else layout for layout in paired]
    return paired, tuple(stated or first.names)


def _paired(layout: Layout, first: Layout) -> Layout:
    """Columns pair by what `*` matched. Only lists, and columns that are all named one by one, pair by order."""
    if layout.form is Form.TAGS:
        return layout
    if layout.has_columns and Form.PATTERN in (layout.form, first.form):
        unpaired = sorted_classes(set(layout.names) ^ set(first.names))
        if unpaired:
            raise InputError(
                f"{listing(first.columns, 3)} pair with {listing(layout.columns, 3)} by what * matched, which leaves "
                f"{listing(unpaired)} alone. Use patterns that match alike, or name all the columns in one order. "
                "A pattern passes over those that other options name."
            )
        return layout.in_order_of(first.names)
    if len(layout.names) != len(first.names):
        raise InputError(
            f"There are {len(first.names)} values in a row of {listing(first.columns)}, but {len(layout.names)} in "
            f"{listing(layout.columns)}. Give one for each label."
        )
    return layout.replace(names=first.names)
