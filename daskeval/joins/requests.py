"""Parses the options of joins, before any file is opened."""

import re
from typing import Any

from daskeval.errors import InputError
from daskeval.options.declare import flag
from daskeval.options.joining import JoinSpec
from daskeval.record import Record

MATCHED = "matched"
_NEED_A_JOIN = ("on", "join_where", "within", "unmatched", "earliest", "latest")
_NAME = r"""\s* ("[^"]+" | [^",=]+?) \s*"""
_KEY = re.compile(rf"{_NAME} (?: = {_NAME} )? (?: , (?=.) | \Z )", re.VERBOSE | re.DOTALL)
_WITHIN = re.compile(rf"{_NAME} , {_NAME} , \s* (\d{{1,9}} (?:\.\d+)?) \s* (s|m|min|h|d|w) \s*", re.VERBOSE)
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_LONGEST_SPAN = 100 * 366 * _SECONDS["d"]


class JoinRequest(Record):
    """What the options say of one joined table."""

    number: int  # from 1
    given: Any  # a path, a table, or a list of either
    keys: list[str]
    joined_keys: list[str]
    where: tuple[str, ...]

    @property
    def name(self) -> str:
        return "join" if self.number == 1 else f"join{self.number}"

    @property
    def matched(self) -> str:
        """The name of the column that says whether a row has a match."""
        return f"{self.name}.{MATCHED}"

    def own_name(self, name: str) -> str | None:
        """Return the column that a name such as `join.y` stands for, or None if it has no such prefix."""
        prefix, _, rest = name.partition(".")
        return rest if rest and prefix.lower() == self.name else None


class Span(Record):
    """The parts of --within."""

    time: str
    joined_time: str
    microseconds: int


def parse_joins(spec: JoinSpec) -> list[JoinRequest]:
    given = spec.given()
    for name in _NEED_A_JOIN:
        if name in given and not spec.join:
            raise InputError(f"{flag(name)} is about a joined table. Name one with --join.")
    if spec.join and not spec.on:
        raise InputError("--join needs the key that both tables have. Name it with --on.")
    if spec.earliest and spec.latest:
        raise InputError("--earliest and --latest each choose one of a key's rows. Give only one.")
    keys = _for_each(spec, "on", [_parse_keys(text) for text in spec.on])
    conditions = _for_each(spec, "join_where", spec.join_where or [""])
    requests = []
    for number, (table, (own, joined), condition) in enumerate(zip(spec.join, keys, conditions, strict=True), start=1):
        requests.append(JoinRequest(number, table, own, joined, (condition,) if condition.strip() else ()))
    return requests


def parse_span(text: str) -> Span:
    match = _WITHIN.fullmatch(text)
    seconds = float(match[3]) * _SECONDS[match[4]] if match else 0
    if match is None or seconds > _LONGEST_SPAN:
        raise InputError(
            f"--within {text!r} is not TIME,JOINED_TIME,SPAN, with a span in s, m, h, d or w of at most 100 years. "
            "For example: shown_at,clicked_at,24h."
        )
    return Span(match[1].strip('"'), match[2].strip('"'), round(seconds * 1e6))


def _for_each(spec: JoinSpec, option: str, values: Any) -> list[Any]:
    """Return an option's value for each joined table."""
    tables = len(spec.join)
    if len(values) == 1:
        return [values[0] for _ in range(tables)]
    if len(values) != tables:
        advice = "For a key of several columns, write --on 'a,b'." if option == "on" else "Combine conditions with AND."
        raise InputError(f"Give {flag(option)} once, or once for each --join: not {len(values)} for {tables}. {advice}")
    return list(values)


def _parse_keys(text: str) -> tuple[list[str], list[str]]:
    """Return the key's columns in the input, and in the joined table."""
    matches = list(_KEY.finditer(text))
    if not matches or "".join(match[0] for match in matches) != text:
        raise InputError(f"--on {text!r} is not KEY[,KEY], where each is NAME or NAME=JOINED_NAME.")
    own = [match[1].strip('"') for match in matches]
    joined = [(match[2] or match[1]).strip('"') for match in matches]
    return own, joined
