"""Tells a file's format and compression, from its name or from its first bytes."""

import codecs
import re

from daskeval.errors import InputError

HEAD_BYTES = 512  # enough for every signature
COLUMNAR = ("parquet", "ipc", "orc")

_FORMAT_SUFFIXES = {
    **dict.fromkeys(("parquet", "pq", "parq"), "parquet"),
    **dict.fromkeys(("arrow", "arrows", "feather", "ipc"), "ipc"),
    "orc": "orc",
    **dict.fromkeys(("csv", "tsv", "psv", "tab"), "delimited"),
    **dict.fromkeys(("jsonl", "ndjson", "json"), "jsonlines"),
}
COMPRESSION_SUFFIXES = {"gz": "gzip", "gzip": "gzip", "zst": "zstd", "zstd": "zstd", "bz2": "bz2", "lz4": "lz4"}

# Each signature is a regular expression for the start of a file.
_COMPRESSION_SIGNATURES = {
    rb"\x1f\x8b": "gzip",
    rb"\x28\xb5\x2f\xfd": "zstd",
    rb"BZh[1-9](1AY&SY|\x17rE8P|\Z)": "bz2",
    rb"\x04\x22\x4d\x18": "lz4",
}
_COLUMNAR_SIGNATURES = {
    rb"PAR1\x15": "parquet",
    rb"ARROW1\0|\xff\xff\xff\xff": "ipc",
    rb"ORC.{0,16}[\0-\x08]": "orc",  # and not a header that starts with ORCID
}
_FOREIGN_SIGNATURES = {
    rb"PK\x03\x04": "an Excel workbook (.xlsx) or a zip archive",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook (.xls)",
    rb"Obj\x01": "an Avro file",
    rb"PARE.*[\0-\x08]": "an encrypted Parquet file",
    rb"FEA1\0": "a Feather file of version 1",
    rb"\xfd7zXZ": "compressed with xz",
    rb"\xff\x06\0\0sNaPpY": "compressed with Snappy",
    rb"7z\xbc\xaf": "a 7-Zip archive",
    rb"Rar!\x1a": "a RAR archive",
    rb".{257}ustar(\0|  \0)": "a tar archive",
    rb"\x93NUMPY": "a NumPy file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\x89HDF": "an HDF5 file",
    rb"X\n\0\0\0|RDX\d\n": "an R data file",
    rb"<stata_dta>": "a Stata file",
    rb"\$FL[23]@": "an SPSS file",
    rb"\0{12}\xc2\xea\x81\x60": "a SAS file",
    rb"MATLAB \d\.\d MAT": "a MATLAB file",
    rb"SQLite format 3\0": "an SQLite database",
    rb".{8}DUCK.\0": "a DuckDB database",
    rb"%PDF-": "a PDF",
    rb"\x89PNG|\xff\xd8\xff": "an image",
}
_SKIPPABLE_FRAME = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18(.{4})", re.DOTALL)  # of zstd or LZ4, with its size
_JSON = re.compile(r"\ufeff?\s*(\{|\[\s*\{)")
_CONTROL = re.compile(r"[\x04-\x08\x0e-\x19]")  # not those that separate cells or colour a terminal
_MOST_CONTROLS = 2
_UTF16_ZEROS = 1 / 16  # the least share of zero bytes in a table of UTF-16, which digits and separators bring


def format_by_name(name: str) -> tuple[str | None, str | None]:
    """Return the format and the compression, as far as a file's name tells them."""
    stem, _, suffix = name.lower().rpartition(".")
    if not stem:
        return None, None
    if suffix not in COMPRESSION_SUFFIXES:
        return _FORMAT_SUFFIXES.get(suffix), None
    kind, _ = format_by_name(stem)
    if kind in COLUMNAR:  # the suffix names the codec of its pages
        return kind, None
    return kind, COMPRESSION_SUFFIXES[suffix]


def compression_by_content(head: bytes) -> str | None:
    """Return Arrow's name for the codec of a file that starts with these bytes, or None if it is not compressed."""
    frame = _SKIPPABLE_FRAME.match(head)
    if frame:
        rest = head[frame.end() + int.from_bytes(frame[1], "little") :]
        return compression_by_content(rest) or "zstd"
    return _identified(head, _COMPRESSION_SIGNATURES)


def format_by_content(head: bytes, origin: str, encoding: str) -> str:
    """Return the format of a file that starts with these bytes, and refuse one that daskeval does not read."""
    columnar = _identified(head, _COLUMNAR_SIGNATURES)
    if columnar:
        return columnar
    foreign = _identified(head, _FOREIGN_SIGNATURES)
    text = head.decode(encoding, "replace")
    if not foreign and _is_binary(text) and not may_be_utf16(head):
        foreign = "in a binary format"
    if foreign:
        raise InputError(f"{origin} is {foreign}, which daskeval does not read. Export it as CSV or Parquet.")
    return "jsonlines" if _JSON.match(text) else "delimited"


def _identified(head: bytes, signatures: dict[bytes, str]) -> str | None:
    return next((name for signature, name in signatures.items() if re.match(signature, head, re.DOTALL)), None)


def _is_binary(text: str) -> bool:
    """Tell bytes that are no text from text in another encoding, which has no control characters."""
    if len(_CONTROL.findall(text)) > _MOST_CONTROLS:
        return True
    return "\0" in text.rstrip("\0") and "\N{REPLACEMENT CHARACTER}" in text


def may_be_utf16(head: bytes) -> bool:
    """Look for a byte-order mark, or for many zeros that are all at even places or all at odd ones."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        return True
    fewer, more = sorted([head[0::2].count(0), head[1::2].count(0)])
    return fewer == 0 and more >= _UTF16_ZEROS * len(head)
