"""Reading, writing, listing and deleting whole files."""

import hashlib
import mimetypes
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from uuid import uuid4

from pyarrow import fs

from daskeval.errors import RunError
from daskeval.storage.filesystems import filesystem
from daskeval.storage.locations import is_remote
from daskeval.storage.retries import retrying

_PIECE_BYTES = 32 << 20


def read_bytes(location: str) -> bytes | None:
    """A file's content, or None if it is absent."""
    system, path = filesystem(location)

    def read() -> bytes:
        with system.open_input_file(path) as file:
            return file.read()

    try:
        return retrying(read, location)
    except FileNotFoundError:
        return None


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest_of(location: str) -> str | None:
    """The digest of a file of any size, or None if it is absent."""
    system, path = filesystem(location)

    def read() -> str:
        hashed = hashlib.sha256()
        with system.open_input_file(path) as file:
            for offset in range(0, file.size(), _PIECE_BYTES):
                hashed.update(file.read_at(min(_PIECE_BYTES, file.size() - offset), offset))
        return hashed.hexdigest()

    try:
        return retrying(read, location)
    except FileNotFoundError:
        return None


def write_bytes(location: str, data: bytes) -> None:
    """Write a file whole or not at all, making its folders as needed."""
    system, path = filesystem(location)
    try:
        retrying(lambda: _upload(system, path, data) if is_remote(location) else _replace(path, data), location)
    except FileNotFoundError:
        raise RunError(f"{location}: there is no such bucket or folder to write to. Check its name.") from None


def list_folder(location: str, recursive: bool = False) -> list[fs.FileInfo]:
    """What a folder holds, however many pages the listing takes; nothing if it is absent."""
    system, path = filesystem(location)
    # On GCS, pyarrow's shallow listing leaves out each subfolder that has no marker object, and most have none.
    from_depth = not recursive and system.type_name == "gcs"
    selector = partial(fs.FileSelector, path, allow_not_found=True, recursive=recursive or from_depth)
    try:
        infos = retrying(lambda: system.get_file_info(selector()), location)
    except FileNotFoundError:
        return []
    return _top_level(infos, path) if from_depth else infos


def delete(location: str) -> None:
    """Delete a file, if it is there."""
    system, path = filesystem(location)
    with suppress(FileNotFoundError):
        retrying(lambda: system.delete_file(path), location)


def _top_level(infos: list[fs.FileInfo], folder: str) -> list[fs.FileInfo]:
    files, subfolders = [], set()
    for info in infos:
        name, slash, _ = info.path[len(folder) + 1 :].partition("/")
        if info.is_file and not slash:
            files.append(info)
        elif name:
            subfolders.add(name)
    return [*files, *(fs.FileInfo(f"{folder}/{name}", fs.FileType.Directory) for name in sorted(subfolders))]


def _replace(path: str, data: bytes) -> None:
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    draft = os.path.join(folder, f".daskeval-{uuid4().hex}.tmp")
    try:
        with open(draft, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)


def _upload(system: fs.FileSystem, path: str, data: bytes) -> None:
    metadata = {"Content-Type": mimetypes.guess_type(path)[0] or "application/octet-stream"}

    def upload() -> None:
        with system.open_output_stream(path, compression=None, metadata=metadata) as stream:
            for offset in range(0, len(data), _PIECE_BYTES):
                stream.write(data[offset : offset + _PIECE_BYTES])

    # Closing a stream publishes whatever it holds, so this runs where Ctrl-C cannot come between opening and writing.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(upload).result()
