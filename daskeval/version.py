import hashlib
from functools import cache
from pathlib import Path

__version__ = "0.4.0"


@cache
def source_digest() -> str:
    """Tells apart builds that share a version number, as those installed from git do."""
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py"))))).hexdigest()
