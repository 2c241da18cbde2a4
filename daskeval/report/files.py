"""The files that --output writes."""

from io import BytesIO

from daskeval.report import sheets
from daskeval.report.arrow import metrics_parquet, parquet_bytes
from daskeval.report.facts import Reportable
from daskeval.report.page import report_page
from daskeval.report.search_outline import SearchOutline
from daskeval.report.strictjson import write_json
from daskeval.results import EvaluationResult
from daskeval.results.stored import Document


def output_files(result: Reportable, stored: Document | None = None) -> dict[str, bytes]:
    """Return each file's bytes by name. A result that was read from a document keeps that as its result.json."""
    json_file = BytesIO()
    write_json(stored or result, json_file)
    files = {"result.json": json_file.getvalue(), "report.html": report_page(result).encode()}
    files["metrics.parquet"] = metrics_parquet(result)
    if not isinstance(result, EvaluationResult):
        return files | {"metrics.csv": sheets.candidates_csv(SearchOutline(result))}
    files["metrics.csv"] = sheets.metrics_csv(result)
    if result.overview.thresholds is not None:
        files["thresholds.csv"] = sheets.thresholds_csv(result.overview.thresholds)
    if result.worst is not None:
        files["worst.parquet"] = parquet_bytes(result.worst)
    return files
