"""Arrow IPC, as a file (Feather) or as a stream."""

from collections.abc import Iterator

import pyarrow as pa

from daskeval.sources.blocks import Block
from daskeval.sources.formats.request import Request
from daskeval.sources.names import Heading, dotted, field_paths
from daskeval.sources.sizing import rebatched

_FILE_MAGIC = b"ARROW1"
_BATCH_STRIDE = 1 << 32  # between the places of record batches, whose lengths only reading them shows


def _open(source: pa.NativeFile, fields: list[int] | None = None) -> pa.RecordBatchReader | pa.RecordBatchFileReader:
    source.seek(0)
    is_file = source.read(len(_FILE_MAGIC)) == _FILE_MAGIC
    source.seek(0)
    options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=fields)
    return (pa.ipc.open_file if is_file else pa.ipc.open_stream)(source, options=options)


def heading(request: Request) -> Heading:
    with request.open() as source:
        return Heading.of(_open(source).schema)


def blocks(request: Request) -> Iterator[Block]:
    with request.open() as source:
        schema = _open(source).schema
        stored = field_paths(schema)
        paths = {name: stored[index] for name, index in request.locate(dotted(stored)).items()}
        reader = _open(source, sorted({schema.names.index(path[0]) for path in paths.values()}))
        if isinstance(reader, pa.RecordBatchFileReader):
            share = request.share(reader.num_record_batches)
            yield from rebatched(map(_checked, map(reader.get_batch, share)), paths, share.start * _BATCH_STRIDE)
        elif request.part == 0:  # a stream cannot be entered in the middle
            yield from rebatched(map(_checked, reader), paths, 0)


def _checked(batch: pa.RecordBatch) -> pa.RecordBatch:
    batch.validate(full=True)  # offsets come straight from the file, and kernels trust them
    return batch
