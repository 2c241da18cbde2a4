"""Reading, writing, listing and deleting whole files."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

import pyarrow as pa

from daskeval.errors import RunError
from daskeval.storage.azure import account_of
from daskeval.storage.filesystems import filesystem
from daskeval.storage.locations import is_remote, split
from daskeval.storage.retries import retrying

if TYPE_CHECKING:
    from pyarrow.fs import FileInfo

T = TypeVar("T")

_PIECE_BYTES = 32 << 20


def open_file(location: str) -> pa.NativeFile:
    if not is_remote(location):
        return pa.OSFile(os.fsencode(split(location)[1]))
    system, path = filesystem(location)
    return system.open_input_file(path)


def _if_present(location: str, read: Callable[[pa.NativeFile], T]) -> T | None:
    def attempt() -> T:
        with open_file(location) as file:
            return read(file)

    try:
        return retrying(attempt, location)
    except FileNotFoundError:
        return None


def read_bytes(location: str) -> bytes | None:
    """Return a file's content, or None if it is absent."""
    return _if_present(location, lambda file: file.read())


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest_of(location: str) -> str | None:
    """Return the digest of a file of any size, or None if it is absent."""

    def read(file: pa.NativeFile) -> str:
        hashed = hashlib.sha256()
        for offset in range(0, file.size(), _PIECE_BYTES):
            hashed.update(file.read_at(min(_PIECE_BYTES, file.size() - offset), offset))
        return hashed.hexdigest()

    return _if_present(location, read)


def write_bytes(location: str, data: bytes) -> None:
    """Write a file whole or not at all, making its folders as needed."""
    write = _upload if is_remote(location) else _replace
    try:
        retrying(lambda: write(location, data), location)
    except FileNotFoundError:
        raise RunError(f"{location}: there is no such bucket or folder to write to. Check its name.") from None


def list_folder(location: str, recursive: bool = False) -> list["FileInfo"]:
    """List what a folder holds, however many pages that takes, or nothing if it is absent."""
    from pyarrow.fs import FileSelector

    system, path = filesystem(location)
    # On GCS, pyarrow's shallow listing leaves out each subfolder that has no marker object, and most have none.
    from_depth = not recursive and system.type_name == "gcs"
    deep = recursive or from_depth
    try:
        infos = retrying(
            lambda: system.get_file_info(FileSelector(path, allow_not_found=True, recursive=deep)), location
        )
    except FileNotFoundError:
        return []
    return _top_level(infos, path) if from_depth else infos


def delete(location: str) -> None:
    """Delete a file, if it is there."""
    system, path = filesystem(location)
    with suppress(FileNotFoundError):
        retrying(lambda: system.delete_file(path), location)


def _top_level(infos: list["FileInfo"], folder: str) -> list["FileInfo"]:
    """Reduce a deep listing to a folder's own files and subfolders."""
    from pyarrow.fs import FileInfo, FileType

    files = []
    subfolders = set()
    for info in infos:
        name, slash, _ = info.path[len(folder) + 1 :].partition("/")
        if info.is_file and not slash:
            files.append(info)
        elif name or slash:  # a key that holds // has a subfolder with no name
            subfolders.add(name)
    return [*files, *(FileInfo(f"{folder}/{name}", FileType.Directory) for name in sorted(subfolders))]


def _draft_name() -> str:
    return f".daskeval-{os.urandom(16).hex()}.tmp"


def _replace(location: str, data: bytes) -> None:
    """Write a local file under another name, and then rename it."""
    _, path = split(location)
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    draft = os.path.join(folder, _draft_name())
    try:
        with open(draft, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)


def _upload(location: str, data: bytes) -> None:
    import mimetypes
    from concurrent.futures import ThreadPoolExecutor

    system, path = filesystem(location)
    metadata = {"Content-Type": mimetypes.guess_type(path)[0] or "application/octet-stream"}

    def upload(target: str) -> None:
        with system.open_output_stream(target, compression=None, metadata=metadata) as stream:
            for offset in range(0, len(data), _PIECE_BYTES):
                stream.write(data[offset : offset + _PIECE_BYTES])

    def upload_by_draft(target: str) -> None:
        draft = f"{target.rpartition('/')[0]}/{_draft_name()}"
        try:
            upload(draft)
            system.copy_file(draft, target)
        finally:
            with suppress(OSError):
                system.delete_file(draft)

    # Closing a stream publishes whatever it holds, so this runs where Ctrl-C cannot come between opening and writing.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(upload_by_draft if _needs_draft(location) else upload, path).result()


def _needs_draft(location: str) -> bool:
    """Tell whether to write by a copy, as pyarrow first empties a blob on Azure. A copy would record a SAS token."""
    store, path = split(location)
    return store == "azure" and account_of(path).token is None
