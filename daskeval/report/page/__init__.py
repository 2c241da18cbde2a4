"""Results as HTML: one file that needs no network."""

from daskeval.report.page.history import history_page
from daskeval.report.page.result import notebook_html, report_page

__all__ = ["history_page", "notebook_html", "report_page"]
