"""The files that --output writes."""

from daskeval.report.outline import Document
from daskeval.report.strictjson import json_bytes

__all__ = ["json_bytes", "json_text", "output_files"]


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


def json_text(document: Document) -> str:
    return str(memoryview(json_bytes(document))[:-1], "utf-8")  # without the last line end, as print expects
