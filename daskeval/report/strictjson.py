"""JSON with no NaN or Infinity, written quickly enough for millions of rows."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, BinaryIO

import msgspec

# JSON escapes the other control characters, but lets through these, which some terminals obey.
_HIGH_CONTROLS = re.compile(rb"\xc2([\x80-\x9f])")
RECORDS_AT_ONCE = 256  # few enough to stay in the processor's cache
ENCODER = msgspec.json.Encoder(enc_hook=lambda value: value.tolist())  # NumPy's numbers; NaN becomes null


def write_json(document: Mapping[str, Any], file: BinaryIO) -> None:
    """Strict JSON with a line for each field and each record, so that it suits grep and diff."""
    for place, (name, value) in enumerate(document.items()):
        file.write(b"%b%b: " % (b",\n" if place else b"{\n", ENCODER.encode(name)))
        file.writelines(map(_without_controls, _pieces(value)))
    file.write(b"\n}\n")


def _pieces(value: Any) -> Iterator[bytes]:
    if not (isinstance(value, list) and value and isinstance(value[0], dict)):
        yield _encoded(ENCODER.encode, value)
        return
    for start in range(0, len(value), RECORDS_AT_ONCE):
        yield b",\n " if start else b"[\n "
        yield _encoded(ENCODER.encode_lines, value[start : start + RECORDS_AT_ONCE])[:-1].replace(b"\n", b",\n ")
    yield b"\n]"


def _encoded(encode: Callable[[Any], bytes], value: Any) -> bytes:
    try:
        return encode(value)
    except UnicodeEncodeError:  # a file name or an argument that is not UTF-8: its stray bytes become ?
        return encode(json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace")))


def _without_controls(text: bytes) -> bytes:
    return text if text.isascii() else _HIGH_CONTROLS.sub(lambda found: b"\\u%04x" % found[1][0], text)
