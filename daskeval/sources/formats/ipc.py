"""Arrow IPC, as a file (Feather) or as a stream."""

from collections.abc import Iterator

import pyarrow as pa

from daskeval.errors import InputError
from daskeval.sources.blocks import Block
from daskeval.sources.formats.request import Request
from daskeval.sources.names import Heading
from daskeval.sources.sizing import rebatched

_FILE_MAGIC = b"ARROW1"
_END_MARKERS = (b"\xff\xff\xff\xff\0\0\0\0", b"\0\0\0\0")  # of a stream, since Arrow 0.15 and before it
_BATCH_STRIDE = 1 << 32  # between the places of record batches, whose lengths only reading them shows


def heading(request: Request) -> Heading:
    with request.open() as source:
        return Heading.of(_open(source).schema)


def blocks(request: Request) -> Iterator[Block]:
    with request.open() as source:
        schema = _open(source).schema
        paths = request.paths_in(schema)
        reader = _open(source, sorted({schema.names.index(path[0]) for path in paths.values()}))
        if isinstance(reader, pa.RecordBatchFileReader):
            share = request.share(reader.num_record_batches)
            batches = map(reader.get_batch, share)
            yield from rebatched(map(_checked, batches), paths, share.start * _BATCH_STRIDE)
        elif request.part == 0:  # a stream cannot be entered in the middle
            yield from rebatched(map(_checked, _whole_stream(request, source, reader)), paths, 0)


def _open(source: pa.NativeFile, fields: list[int] | None = None) -> pa.RecordBatchReader | pa.RecordBatchFileReader:
    source.seek(0)
    is_file = source.read(len(_FILE_MAGIC)) == _FILE_MAGIC
    source.seek(0)
    open_reader = pa.ipc.open_file if is_file else pa.ipc.open_stream
    return open_reader(source, options=pa.ipc.IpcReadOptions(use_threads=False, included_fields=fields))


def _whole_stream(request: Request, source: pa.NativeFile, reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """Yield a stream's batches. Arrow stops silently at the first end marker, and at the end of a file without one."""
    end = source.tell()
    for batch in reader:
        end = source.tell()
        yield batch
    if source.tell() < request.size:
        raise InputError(
            f"{request.origin} goes on after the end of its Arrow stream, as when files are joined. Keep them apart."
        )
    if source.read_at(request.size - end, end) not in _END_MARKERS:
        raise InputError(
            f"{request.origin} lacks the marker that ends an Arrow stream, so it may be cut short. "
            "Write it again, and close its writer."
        )


def _checked(batch: pa.RecordBatch) -> pa.RecordBatch:
    batch.validate(full=True)  # offsets come straight from the file, and kernels trust them
    return batch
