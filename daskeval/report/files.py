"""The files that --output writes."""

import re
from typing import Any

import msgspec

from daskeval.report.outline import Document

# JSON escapes the other control characters, but lets through these, which some terminals obey.
_HIGH_CONTROLS = re.compile(rb"\xc2([\x80-\x9f])")
_ENCODER = msgspec.json.Encoder(enc_hook=lambda value: value.tolist())  # NumPy's numbers; NaN becomes null


def output_files(document: Document) -> dict[str, bytes]:
    from daskeval.report import sheets
    from daskeval.report.page import report_page

    is_search = document.get("command") == "cv"
    files = {
        "result.json": json_bytes(document),
        "metrics.csv": sheets.candidates_csv(document) if is_search else sheets.metrics_csv(document),
        "report.html": report_page(document).encode(),
    }
    if document.get("thresholds"):
        files["thresholds.csv"] = sheets.thresholds_csv(document["thresholds"])
    return files


def json_text(document: Any) -> str:
    return json_bytes(document)[:-1].decode()


def json_bytes(document: Any) -> bytes:
    """Strict JSON with a line for each field and each record, so that it suits grep and diff."""
    if isinstance(document, dict) and document:
        pieces: list[bytes] = []
        for name, value in document.items():
            pieces += [b",\n" if pieces else b"{\n", _ENCODER.encode(name), b": ", *_lines(value)]
        text = b"".join([*pieces, b"\n}\n"])
    else:
        text = b"".join([*_lines(document), b"\n"])
    return text if text.isascii() else _HIGH_CONTROLS.sub(lambda found: b"\\u%04x" % found[1][0], text)


def _lines(value: Any, step: int = 4096) -> list[bytes]:
    if not (isinstance(value, list) and value and isinstance(value[0], dict)):
        return [_ENCODER.encode(value)]
    # In steps that stay in the processor's cache.
    steps = (_ENCODER.encode_lines(value[start : start + step]) for start in range(0, len(value), step))
    *full, last = (lines.replace(b"\n", b",\n ") for lines in steps)
    return [b"[\n ", *full, last.removesuffix(b",\n "), b"\n]"]
