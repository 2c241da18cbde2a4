"""The journal of an output folder: which runs began there, how each ended, and a copy of the last result.

A run only ever adds files of its own to the journal, so overlapping runs need no lock, which object stores lack.
"""

import json
import re
from datetime import UTC, datetime, timedelta
from typing import Literal, Self
from uuid import uuid4

from msgspec.structs import asdict

from daskeval.errors import InputError
from daskeval.record import Record
from daskeval.storage.files import delete, list_folder, read_bytes, write_bytes
from daskeval.storage.locations import join

JOURNAL = "_daskeval"  # readers of data sets skip names that start with an underscore
_SCHEMA = 1
_ENTRY_NAME = re.compile(r"run-\d+-[\w-]+\.json")
_PLAIN_NAME = re.compile(r"\w[\w.-]*")
_RECENT_ENTRIES = 8  # kept so that a run which lags behind can still tell daskeval's files from the user's
_LONGEST_RUN = timedelta(days=7)


class Entry(Record):
    number: int  # one more than any that the run could see; unlike clocks, this orders runs on different machines
    run: str
    started: str
    status: Literal["running", "done", "failed"]
    files: dict[str, str | None]  # the digest of each file, or None for one that must not be in the folder
    error: str | None = None
    date: str | None = None  # the day that a job ran for

    @classmethod
    def first(cls, names: tuple[str, ...], date: str | None) -> Self:
        now = datetime.now(UTC).replace(microsecond=0)
        run = f"{now:%Y%m%dT%H%M%SZ}-{uuid4().hex[:8]}"
        return cls(0, run, now.isoformat(), "running", dict.fromkeys(names), date=date)

    @property
    def name(self) -> str:
        return f"run-{self.number:06}-{self.run}.json"

    @property
    def may_be_running(self) -> bool:
        """A run that is killed cannot say so, and looks the same until no run could have lasted so long."""
        return self.status == "running" and datetime.now(UTC) - datetime.fromisoformat(self.started) < _LONGEST_RUN


class Journal(Record):
    folder: str

    def entries(self) -> list[Entry]:
        """Oldest first."""
        while True:
            names = [info.base_name for info in list_folder(self._at()) if _ENTRY_NAME.fullmatch(info.base_name)]
            texts = {name: data for name in names if (data := read_bytes(self._at(name))) is not None}
            if len(texts) == len(names):  # or else one has given way to an entry that the listing missed
                entries = [entry for name, data in texts.items() if (entry := self._parsed(name, data))]
                return sorted(entries, key=lambda entry: (entry.number, entry.run))

    def append(self, entry: Entry) -> Entry:
        """Write an entry after all that are there."""
        entry = entry.replace(number=max((other.number for other in self.entries()), default=0) + 1)
        self.write(entry)
        return entry

    def write(self, entry: Entry) -> None:
        write_bytes(self._at(entry.name), json.dumps({"schema": _SCHEMA, **asdict(entry)}, indent=1).encode())

    def remove(self, entry: Entry) -> None:
        delete(self._at(entry.name))

    def copy_of(self, entry: Entry, name: str) -> str:
        """Where the journal keeps one of a run's files."""
        return self._at(f"{entry.run}.{name}")

    def prune(self) -> None:
        """Forget results that a finished run has replaced, and old entries."""
        entries = self.entries()
        present = {info.base_name for info in list_folder(self._at())}
        in_use = {entry.run for entry in latest([entry for entry in entries if entry.status == "done"]).values()}
        for index, entry in enumerate(entries):
            if entry.run in in_use or entry.may_be_running:
                continue
            for name in entry.files:
                if f"{entry.run}.{name}" in present:
                    delete(self.copy_of(entry, name))
            if index < len(entries) - _RECENT_ENTRIES:
                self.remove(entry)

    def _at(self, *names: str) -> str:
        return join(self.folder, JOURNAL, *names)

    def _parsed(self, name: str, data: bytes) -> Entry | None:
        """None for a damaged entry. Its files then count as the user's, which is the safe mistake."""
        try:
            fields = json.loads(data)
            is_newer = fields.pop("schema") > _SCHEMA
            if not is_newer:
                entry = Entry(**fields)
                datetime.fromisoformat(entry.started)
                return entry if entry.name == name and all(map(_PLAIN_NAME.fullmatch, entry.files.keys())) else None
        except (ValueError, TypeError, KeyError, AttributeError):
            return None
        raise InputError(f"{self.folder} was written by a newer daskeval. Upgrade, or choose another folder.")


def latest(entries: list[Entry]) -> dict[str, Entry]:
    """For each file's name, the entry that has the last word on it."""
    return {name: entry for entry in entries for name in entry.files}
