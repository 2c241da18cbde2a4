"""ORC files. Arrow decodes only the wanted columns, a stripe at a time."""

from collections.abc import Iterator

import pyarrow as pa
from pyarrow.orc import ORCFile

from daskeval.sources.blocks import Block
from daskeval.sources.formats.request import Request
from daskeval.sources.names import FieldPath, Heading
from daskeval.sources.sizing import rebatched

_FRAMING = 4  # bytes that no length counts: the magic, with some writers, and the last, which is a length itself
_STRIPE_STRIDE = 1 << 32  # between the places of stripes, whose lengths only reading them shows


def heading(request: Request) -> Heading:
    with request.open() as source:
        return Heading.of(_open(request, source).schema)


def blocks(request: Request) -> Iterator[Block]:
    with request.open() as source:
        file = _open(request, source)
        stripes = request.share(file.nstripes)
        if stripes:
            paths = request.paths_in(file.schema)
            batches = _batches(file, stripes, list(paths.values()))
            yield from rebatched(batches, paths, stripes.start * _STRIPE_STRIDE)


def _open(request: Request, source: pa.NativeFile) -> ORCFile:
    """Open a file whose footer accounts for all of it. Of files joined end to end, Arrow would read only one."""
    file = ORCFile(source)
    tail = file.stripe_statistics_length + file.file_footer_length + file.file_postscript_length
    is_stated = file.content_length > 0 or file.nstripes == 0  # a writer may leave the length out
    if is_stated and request.size > file.content_length + tail + _FRAMING:
        raise request.concatenated_files("ORC")
    return file


def _batches(file: ORCFile, stripes: range, paths: list[FieldPath]) -> Iterator[pa.RecordBatch]:
    columns = sorted({path[0] for path in paths}) or file.schema.names[:1]  # one is needed to count the rows
    is_ambiguous = any("." in column for column in columns)  # Arrow would take it for a struct's field
    rows = 0
    for stripe in stripes:
        batch = file.read_stripe(stripe, None if is_ambiguous else columns)
        batch.validate(full=True)  # offsets come straight from the file, and kernels trust them
        rows += batch.num_rows
        yield batch
    if len(stripes) == file.nstripes and rows != file.nrows:
        raise pa.ArrowInvalid(f"its stripes hold {rows:,} rows where its footer counts {file.nrows:,}")
