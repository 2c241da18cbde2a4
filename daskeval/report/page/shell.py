"""What surrounds a page's content: its head, its styles and its script."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from daskeval.report.page.markup import Content, Html, element


def whole_page(title: str, *content: Content) -> str:
    script = _asset("page.js")
    digest = b64encode(sha256(script.encode()).digest()).decode()
    # A second line of defence: the browser runs no other script and fetches nothing.
    policy = f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{digest}'"
    head = element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", http_equiv="Content-Security-Policy", content=policy),
        element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("link", rel="icon", href="data:,"),
        element("title", f"{title} - daskeval"),
        element("style", _asset("page.css")),
        element("noscript", element("style", "tr[hidden] { display: table-row }")),
    )
    body = element("body", element("main", content), element("script", script), class_="daskeval page")
    return f"<!doctype html>\n{element('html', head, body, lang='en')}\n"


def notebook_fragment(content: Content) -> str:
    """Return a fragment with no script, whose styles reach nothing outside it."""
    classes = "daskeval notebook tex2jax_ignore mathjax_ignore"  # or Jupyter would typeset text between dollar signs
    return str(element("div", element("style", _asset("page.css")), content, class_=classes))


def _asset(name: str) -> Html:
    return Html(Path(__file__).with_name(name).read_text("utf-8"))
