"""`daskeval history`."""

import click

from daskeval.cli.shared import format_option, show


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--metric", "metrics", metavar="NAME", multiple=True, help="Show this metric only. Repeat it for more.")
@click.option("--page", metavar="FILE", help="Also write a page of trend charts here, such as history.html.")
@format_option()
def history(folder: str, metrics: tuple[str, ...], page: str | None, output_format: str) -> None:
    """Show the metrics and verdicts of past runs, by date.

    DIR is the folder that a job's output goes to, without its {date}.
    """
    from daskeval.scheduling.history import read_history, report_links
    from daskeval.storage import write_bytes

    if page is not None and not page.lower().endswith((".html", ".htm")):
        raise click.BadParameter("name a file that ends in .html.", param_hint="--page")
    runs = read_history(folder, metrics)
    if page is not None:
        from daskeval.report.page import history_page

        write_bytes(page, history_page(runs, report_links(runs, page)).encode())
    show(runs, output_format)
