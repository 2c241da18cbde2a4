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
from daskeval.storage.journal import JOURNAL, Journal, JournalEntry, last_word

RESULT = "result.json"  # goes first and comes last, so that where it is, the rest are too
EVALUATE_FILES = (RESULT, "metrics.csv", "metrics.parquet", "report.html", "thresholds.csv", "worst.parquet")
CROSSVAL_FILES = (*EVALUATE_FILES, "model.joblib", "predictions.parquet")

Folder = str | os.PathLike[str]
Publish = Callable[[Mapping[str, bytes]], None]


@contextmanager
def publishing(
    folder: Folder | None, names: tuple[str, ...] = EVALUATE_FILES, date: str | None = None
) -> Iterator[Publish]:
    """Take a folder for a run that may write these files, and give the function that publishes them.

    The older result is withdrawn at once. If the run fails, the journal says why. `date` is the day that a job is for.
    """
    if folder is None:
        yield _nowhere
        return
    journal = Journal(os.fspath(folder))
    _check_is_folder(journal.folder)
    new_folders = _absent_folders(join(journal.folder, JOURNAL))
    entry = journal.append(JournalEntry.begun(names, date))
    try:
        _withdraw(journal, names)
        yield partial(_publish, journal, entry)
    except BaseException as error:
        with suppress(DaskevalError, OSError):  # the storage may be what failed
            if isinstance(error, InputError) and entry.number == 1 and date is None:  # nothing to hide or to record
                journal.remove(entry)
                for path in new_folders:
                    os.rmdir(path)
            else:
                _note_failure(journal, entry, error)
        raise
    journal.remove(entry)


def save(folder: Folder, files: Mapping[str, bytes]) -> None:
    """Publish a finished result."""
    with publishing(folder, tuple(dict.fromkeys([*EVALUATE_FILES, *files]))) as publish:
        publish(files)


def _nowhere(files: Mapping[str, bytes]) -> None:
    raise ValueError("This run has no output folder.")


def _withdraw(journal: Journal, names: tuple[str, ...]) -> None:
    try:
        _mirror(journal, names, {})
    except RunError:
        _mirror(journal, (RESULT,), {})  # a file that cannot be read must not keep the older result in view
        raise


def _publish(journal: Journal, begun: JournalEntry, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        write_bytes(journal.copy_of(begun, name), data)
    digests = {name: digest(data) for name, data in files.items()}
    done = journal.append(begun.replace(status="done", files=begun.files | digests))
    _mirror(journal, tuple(done.files), {digests[name]: data for name, data in files.items()})
    journal.prune()


def _note_failure(journal: Journal, entry: JournalEntry, error: BaseException) -> None:
    journal.write(entry.replace(status="failed", error=_reason(error)))
    done = [other for other in journal.entries() if other.status == "done"]
    if done and done[-1].number < entry.number and not hasattr(error, "__notes__"):
        error.add_note(f"The earlier result is kept as {journal.copy_of(done[-1], '*')}")
    journal.prune()


def _mirror(journal: Journal, names: tuple[str, ...], at_hand: Mapping[str, bytes]) -> None:
    """Make the folder agree with the journal. Whichever run writes last looks again, so all end on the same files.

    `at_hand` has contents by their digests. An overlapping run can tear a read or prune a copy, so such an obstacle
    counts only if a second look finds everything unchanged.
    """
    ours: set[str | None] = set()  # the digests that any entry has had
    blocked_at = None
    while True:
        found = {name: digest_of(join(journal.folder, name)) for name in names}
        entries = journal.entries()  # second, because an entry is written before its files
        ours.update(*(entry.files.values() for entry in entries))
        wanted = {name: entry for name, entry in last_word(entries).items() if name in names}
        wrong = [name for name in wanted if wanted[name].files[name] != found[name]]
        if not wrong:
            return

        to_replace = [*(name for name in wrong if name != RESULT), RESULT]
        present = [name for name in reversed(to_replace) if found[name] is not None]
        for name in present:
            if found[name] in ours:
                delete(join(journal.folder, name))
        theirs = [name for name in present if found[name] not in ours]
        if theirs:
            obstacle: DaskevalError | None = InputError(
                f"{join(journal.folder, theirs[0])} is in the way: daskeval did not write it, or it has been edited."
                " Move it, or choose another --output folder."
            )
        else:
            obstacle = _write_files(journal, {name: wanted[name] for name in to_replace}, at_hand)
        if obstacle and blocked_at == (found, wanted):
            raise obstacle
        blocked_at = (found, wanted) if obstacle else None


def _write_files(journal: Journal, wanted: Mapping[str, JournalEntry], at_hand: Mapping[str, bytes]) -> RunError | None:
    """Write each file as its entry has it. Stop at one whose content is lost, and return that failure."""
    for name, entry in wanted.items():
        expected = entry.files[name]
        if expected is None:
            continue
        data = at_hand.get(expected)
        if data is None:
            copy = journal.copy_of(entry, name)
            data = read_bytes(copy)
            if data is None or digest(data) != expected:
                return RunError(f"{copy} was deleted or changed while it was being published. Run again.")
        write_bytes(join(journal.folder, name), data)
    return None


def _check_is_folder(folder: str) -> None:
    if not folder:
        raise InputError("--output is empty. Name a folder.")
    system, path = filesystem(folder)
    if retrying(lambda: system.get_file_info(path), folder).is_file:
        raise InputError(f"{folder} is a file. --output takes a folder.")


def _absent_folders(location: str) -> list[str]:
    """List the local folders that writing in this one would make, innermost first."""
    absent = []
    if not is_remote(location):
        path = filesystem(location)[1]
        while not os.path.lexists(path):
            absent.append(path)
            path = os.path.dirname(path)
    return absent


def _reason(error: BaseException) -> str:
    """Word a failure for the journal. Only daskeval's own messages are known to hold nothing secret."""
    if isinstance(error, DaskevalError):
        return str(error)
    if isinstance(error, Exception):
        return f"The run stopped with {type(error).__name__}."
    return "The run was interrupted."
