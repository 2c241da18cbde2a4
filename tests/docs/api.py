"""Writes docs/api.md from the signatures and docstrings: `python -m tests.docs.api`."""

import inspect
import re
from functools import cached_property
from pathlib import Path

import daskeval

PAGE = Path(__file__).parents[2] / "docs" / "api.md"
NAMES = [
    "evaluate",
    "Result",
    "Evaluator",
    "Metric",
    "cross_validate",
    "Search",
    "InputError",
    "RunError",
    "DaskevalError",
]
FOR_THE_REPORT = {"content"}
INTRODUCTION = """\
<!-- Written by `python -m tests.docs.api`. -->
# Python API

These names are in `daskeval`. `daskeval.model_selection` has scikit-learn's `GridSearchCV`, `RandomizedSearchCV`,
`cross_val_score`, `cross_val_predict` and `cross_validate`, with [their own signatures](scikit-learn.md).
Any other module is private.
"""
_SECTION = re.compile(r"^(\w+)\n-+\n", re.MULTILINE)
_ENTRY = re.compile(r"^(\S.*)\n((?: {4}.*\n?)+)", re.MULTILINE)


def page():
    return "\n".join([INTRODUCTION, *(block for name in NAMES for block in _described(name))])


def _described(name):
    public = getattr(daskeval, name)
    summary, *parts = _SECTION.split(inspect.cleandoc(public.__doc__).replace("``", "`") + "\n")
    yield f"## {name}\n\n{summary.strip()}\n"
    for title, text in zip(parts[::2], parts[1::2], strict=True):
        if title == "Examples":
            yield "```pycon\n" + text.strip() + "\n```\n"
        elif title == "Parameters":
            defaults = inspect.signature(public).parameters
            rows = [(_code(names), _default(defaults, names), about) for names, about in _ENTRY.findall(text)]
            yield _table(["Parameter", "Default", "Is"], rows)
        else:
            yield _table(
                [title, "What" if title == "Returns" else "When"],
                [(_code(kind), about) for kind, about in _ENTRY.findall(text)],
            )
    members = list(_members(public)) if inspect.isclass(public) else []
    if members:
        yield _table(["Member", "Does"], members)


def _members(kind):
    for name, member in vars(kind).items():
        if name == "__getitem__" or not (name.startswith("_") or name in FOR_THE_REPORT):
            about = (inspect.getdoc(getattr(kind, name)) or "").replace("``", "`")
            if isinstance(member, property | cached_property):
                yield f"`{name}`", about
            elif callable(getattr(kind, name)):
                parameters = inspect.signature(getattr(kind, name)).parameters.values()
                listed = ", ".join(
                    str(each.replace(annotation=each.empty)) for each in parameters if each.name != "self"
                )
                yield f"`[{listed}]`" if name == "__getitem__" else f"`{name}({listed})`", about


def _code(names):
    return ", ".join(f"`{name}`" for name in names.split(", "))


def _default(parameters, names):
    defaults = [parameters[name].default for name in names.split(", ")]
    return ", ".join(f"`{each!r}`" for each in defaults if each not in (None, inspect.Parameter.empty, ()))


def _table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(
        "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in line) + " |\n" for line in lines
    )


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
