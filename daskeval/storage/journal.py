"""The journal of an output folder: which runs began there, how each ended, and a copy of the last result.

A run only ever adds files of its own to the journal, so overlapping runs need no lock, which object stores lack.
"""

import json
import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, Self
from uuid import uuid4

import msgspec

from daskeval.errors import InputError
from daskeval.record import Record
from daskeval.storage.files import delete, list_folder, read_bytes, write_bytes
from daskeval.storage.locations import join

JOURNAL = "_daskeval"  # readers of data sets skip names that start with an underscore
_SCHEMA = 1
_ENTRY_NAME = re.compile(r"run-\d+-[\w-]+\.json")
_RECENT_ENTRIES = 8  # kept so that a run which lags behind can still tell daskeval's files from the user's
_LONGEST_RUN = timedelta(days=7)

_FileName = Annotated[str, msgspec.Meta(pattern=r"\A\w[\w.-]*\Z")]  # never a path out of the folder


class JournalEntry(Record):
    """An entry says that a run has begun, or how it ended, and what the folder must then hold."""

    number: int  # one more than any that the run could see; unlike clocks, this orders runs on different machines
    run: str
    started: Annotated[datetime, msgspec.Meta(tz=True)]
    status: Literal["running", "done", "failed"]
    files: dict[_FileName, str | None]  # the digest of each file, or None for one that must not be in the folder
    error: str | None = None
    date: str | None = None  # the day that a job ran for

    @classmethod
    def begun(cls, names: tuple[str, ...], date: str | None) -> Self:
        """Make the entry of a run that begins now, and may write files of these names."""
        now = datetime.now(UTC).replace(microsecond=0)
        run = f"{now:%Y%m%dT%H%M%SZ}-{uuid4().hex[:8]}"
        return cls(0, run, now, "running", dict.fromkeys(names), date=date)

    @property
    def name(self) -> str:
        return f"run-{self.number:06}-{self.run}.json"

    @property
    def may_be_running(self) -> bool:
        """A run that is killed cannot say so, and looks the same until no run could have lasted so long."""
        return self.status == "running" and datetime.now(UTC) - self.started < _LONGEST_RUN


class Journal(Record):
    """The journal of the output folder at this location."""

    folder: str

    def entries(self) -> list[JournalEntry]:
        """Read the entries, oldest first."""
        while True:
            texts = {name: read_bytes(self._at(name)) for name in self._names() if _ENTRY_NAME.fullmatch(name)}
            if None not in texts.values():  # or else one has given way to an entry that the listing missed
                break
        parsed = (self._parsed(name, text) for name, text in texts.items() if text)
        return sorted(filter(None, parsed), key=lambda entry: (entry.number, entry.run))

    def append(self, entry: JournalEntry) -> JournalEntry:
        """Write an entry after all that are there, and return it with its number."""
        last = max((other.number for other in self.entries()), default=0)
        entry = entry.replace(number=last + 1)
        self.write(entry)
        return entry

    def write(self, entry: JournalEntry) -> None:
        fields = {"schema": _SCHEMA, **msgspec.to_builtins(entry)}
        write_bytes(self._at(entry.name), json.dumps(fields, indent=1).encode())

    def remove(self, entry: JournalEntry) -> None:
        delete(self._at(entry.name))

    def copy_of(self, entry: JournalEntry, name: str) -> str:
        """Say where the journal keeps one of a run's files."""
        return self._at(f"{entry.run}.{name}")

    def prune(self) -> None:
        """Forget results that a finished run has replaced, and old entries."""
        entries = self.entries()
        present = set(map(self._at, self._names()))
        finished = [entry for entry in entries if entry.status == "done"]
        in_use = {entry.run for entry in last_word(finished).values()}
        for entry in entries:
            if entry.run in in_use or entry.may_be_running:
                continue
            for copy in present & {self.copy_of(entry, name) for name in entry.files}:
                delete(copy)
            if entry not in entries[-_RECENT_ENTRIES:]:
                self.remove(entry)

    def _names(self) -> list[str]:
        return [info.base_name for info in list_folder(self._at())]

    def _at(self, *names: str) -> str:
        return join(self.folder, JOURNAL, *names)

    def _parsed(self, name: str, text: bytes) -> JournalEntry | None:
        """Parse an entry, unless it is damaged. Its files then count as the user's, which is the safe mistake."""
        try:
            fields = json.loads(text)
            if fields["schema"] <= _SCHEMA:
                entry = msgspec.convert(fields, JournalEntry)
                return entry if entry.name == name else None
        except (ValueError, TypeError, KeyError, msgspec.ValidationError):
            return None
        raise InputError(f"{self.folder} was written by a newer daskeval. Upgrade, or choose another folder.")


def last_word(entries: list[JournalEntry]) -> dict[str, JournalEntry]:
    """Find, for each file's name, the last entry that speaks of it."""
    return {name: entry for entry in entries for name in entry.files}
