"""Publishing a run's files in its output folder.

The folder mirrors the last word of its journal: nothing once a run has begun, and that run's files once it is done.
So a run that is killed cannot leave an older result in view, and the older result is still safe in the journal.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial

from daskeval.errors import DaskevalError, InputError, RunError
from daskeval.storage import delete, filesystem, is_remote, join, read_bytes, retrying, write_bytes
from daskeval.storage.files import digest, digest_of
from daskeval.storage.journal import JOURNAL, Entry, Journal, latest

RESULT = "result.json"  # goes first and comes last, so that where it is, the rest are too
EVALUATE_FILES = (RESULT, "metrics.csv", "report.html", "thresholds.csv")
CROSSVAL_FILES = (*EVALUATE_FILES, "model.joblib", "predictions.parquet")

Folder = str | os.PathLike[str]
Publish = Callable[[Mapping[str, bytes]], None]


@contextmanager
def publishing(folder: Folder | None, names: tuple[str, ...] = EVALUATE_FILES) -> Iterator[Publish]:
    """Take a folder for a run that may write these files, and give the function that publishes them."""
    if folder is None:
        yield _nowhere
        return
    with attempt(os.fspath(folder), names) as entry:
        yield partial(_publish, Journal(os.fspath(folder)), entry)


def save(folder: Folder, files: Mapping[str, bytes]) -> None:
    """Publish a finished result."""
    with publishing(folder, tuple(dict.fromkeys([*EVALUATE_FILES, *files]))) as publish:
        publish(files)


@contextmanager
def attempt(folder: str, names: tuple[str, ...], date: str | None = None) -> Iterator[Entry]:
    """Note in the journal that a run has begun, withdraw the older result, and note why if the run fails."""
    _check_is_folder(folder)
    journal = Journal(folder)
    new_folders = _absent_folders(join(folder, JOURNAL))
    earlier = journal.entries()
    if date is None and earlier and earlier[-1].status == "running":
        date = earlier[-1].date  # of the job that this run is a part of
    entry = journal.append(Entry.first(names, date))
    try:
        _mirror(journal, names, {})
        yield entry
    except BaseException as error:
        with suppress(DaskevalError, OSError):  # the storage may be what failed
            if isinstance(error, InputError) and not earlier and date is None:  # nothing to hide, nothing to record
                journal.remove(entry)
                for path in new_folders:
                    os.rmdir(path)
            else:
                _note_failure(journal, entry, error)
        raise
    journal.remove(entry)


def _note_failure(journal: Journal, entry: Entry, error: BaseException) -> None:
    journal.write(entry.replace(status="failed", error=_reason(error)))
    done = [other for other in journal.entries() if other.status == "done"]
    if done and done[-1].number < entry.number and not hasattr(error, "__notes__"):
        error.add_note(f"The earlier result is kept as {journal.copy_of(done[-1], '*')}")
    journal.prune()


def _nowhere(files: Mapping[str, bytes]) -> None:
    raise ValueError("This run has no output folder.")


def _publish(journal: Journal, begun: Entry, files: Mapping[str, bytes]) -> None:
    names = tuple(dict.fromkeys([*begun.files, *files]))
    for name, data in files.items():
        write_bytes(journal.copy_of(begun, name), data)
    digests = {name: digest(files[name]) if name in files else None for name in names}
    journal.append(begun.replace(status="done", files=digests))
    _mirror(journal, names, {digest: files[name] for name, digest in digests.items() if digest})
    journal.prune()


def _mirror(journal: Journal, names: tuple[str, ...], at_hand: Mapping[str, bytes]) -> None:
    """Make the folder agree with the journal. Whichever run writes last looks again, so all end on the same set."""
    ours: set[str | None] = {None}
    lost = None
    while True:
        found = {name: digest_of(join(journal.folder, name)) for name in names}
        entries = journal.entries()  # second, because an entry is written before its files
        ours.update(*(entry.files.values() for entry in entries))
        wanted = {name: entry for name, entry in latest(entries).items() if name in names}
        wrong = [name for name, entry in wanted.items() if entry.files[name] != found[name]]
        if not wrong:
            return
        others = [name for name in wrong if name != RESULT]
        for name in [RESULT, *others]:
            if found[name] is not None and found[name] in ours:
                delete(join(journal.folder, name))
        if theirs := [name for name in wrong if found[name] not in ours]:
            if digest_of(join(journal.folder, theirs[0])) != found[theirs[0]]:
                continue  # an object that is replaced while it is read may seem to be neither version
            raise InputError(
                f"{join(journal.folder, theirs[0])} is in the way: daskeval did not write it, or it has been edited."
                " Move it, or choose another --output folder."
            )
        for name in [*others, RESULT]:
            if (expected := wanted[name].files[name]) is None:
                continue
            copy = journal.copy_of(wanted[name], name)
            data = at_hand[expected] if expected in at_hand else read_bytes(copy)
            if data is None or (expected not in at_hand and digest(data) != expected):
                if copy == lost:  # the first time, a newer run may just have pruned it
                    raise RunError(f"{copy} was deleted or changed while it was being published. Run again.")
                lost = copy
                break
            write_bytes(join(journal.folder, name), data)


def _check_is_folder(folder: str) -> None:
    if not folder:
        raise InputError("--output is empty. Name a folder.")
    system, path = filesystem(folder)
    if retrying(lambda: system.get_file_info(path), folder).is_file:
        raise InputError(f"{folder} is a file. --output takes a folder.")


def _absent_folders(location: str) -> list[str]:
    """The local folders that writing in this one would make, innermost first."""
    absent = []
    if not is_remote(location):
        path = filesystem(location)[1]
        while not os.path.lexists(path):
            absent.append(path)
            path = os.path.dirname(path)
    return absent


def _reason(error: BaseException) -> str:
    if isinstance(error, DaskevalError):
        return str(error)
    # Only daskeval's own messages are known to hold nothing secret.
    return (
        f"The run stopped with {type(error).__name__}." if isinstance(error, Exception) else "The run was interrupted."
    )
