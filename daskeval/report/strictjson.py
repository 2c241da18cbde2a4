"""JSON with no NaN or Infinity, written quickly enough for millions of rows."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, BinaryIO

import msgspec

from daskeval.results import EvaluationResult
from daskeval.results.document import to_lazy_document

# JSON escapes the other control characters, but lets through these, which some terminals obey.
_HIGH_CONTROLS = re.compile(rb"\xc2([\x80-\x9f])")
_RECORDS_AT_ONCE = 256  # few enough to stay in the processor's cache
_ENCODER = msgspec.json.Encoder(enc_hook=lambda value: value.tolist())  # NumPy's numbers; NaN becomes null


def write_json(data: EvaluationResult | Mapping[str, Any], file: BinaryIO) -> None:
    """Write a result or a history with a line for each field and each record, so that it suits grep and diff."""
    document = to_lazy_document(data) if isinstance(data, EvaluationResult) else data
    separator = b"{\n"
    for name, value in document.items():
        file.write(separator + _ENCODER.encode(name) + b": ")
        file.writelines(_record_lines(value) if _holds_records(value) else [_encoded(_ENCODER.encode, value)])
        separator = b",\n"
    file.write(b"\n}\n")


def _holds_records(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and isinstance(value[0], dict)
    return isinstance(value, Iterator)


def _record_lines(records: Iterable[Any]) -> Iterator[bytes]:
    remaining = iter(records)
    yield b"["
    separator = b"\n "
    while batch := list(islice(remaining, _RECORDS_AT_ONCE)):
        yield separator
        yield _encoded(_ENCODER.encode_lines, batch)[:-1].replace(b"\n", b",\n ")
        separator = b",\n "
    yield b"\n]"


def _encoded(encode: Callable[[Any], bytes], value: Any) -> bytes:
    try:
        text = encode(value)
    except UnicodeEncodeError:  # a file name or an argument that is not UTF-8: its stray bytes become ?
        text = encode(json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace")))
    return text if text.isascii() else _HIGH_CONTROLS.sub(lambda found: b"\\u%04x" % found[1][0], text)
