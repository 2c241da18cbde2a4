"""The files that --output writes."""

from io import BytesIO

from daskeval.report import sheets
from daskeval.report.outline import Document
from daskeval.report.page import report_page
from daskeval.report.strictjson import write_json


def output_files(document: Document) -> dict[str, bytes]:
    write_json(document, result := BytesIO())
    is_search = document.get("command") == "cv"
    files = {
        "result.json": result.getvalue(),
        "metrics.csv": sheets.candidates_csv(document) if is_search else sheets.metrics_csv(document),
        "report.html": report_page(document).encode(),
    }
    if document.get("thresholds"):
        files["thresholds.csv"] = sheets.thresholds_csv(document["thresholds"])
    return files
