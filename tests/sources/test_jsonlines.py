import json

import pytest

from daskeval.sources import open_source
from tests.sources.reading import read, refusal, write


def lines(tmp_path, *rows, name="a.jsonl"):
    return write(tmp_path / name, "".join((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in rows))


def test_values_may_change_type(tmp_path):
    labels = [0, 1.0, True, "1.0", "猫", 'a"b\\', None, "", 2.50, "null"]
    scores = [0, 0.5, float("nan"), float("inf"), "0.25", None, True, -1e-3, 1, 2]
    path = lines(tmp_path, *({"y": y, "s": s, "other": float("nan")} for y, s in zip(labels, scores, strict=True)))
    assert read(path, y="category", s="number") == {
        "y": ["0", "1", "true", "1.0", "猫", 'a"b\\', None, None, "2.5", "null"],
        "s": [0, 0.5, None, float("inf"), 0.25, None, 1, -1e-3, 1, 2],
    }


def test_spaces_blank_lines_and_look_alikes(tmp_path):
    content = (
        '\ufeff { "t" : "\\"y\\": 5, }" , "y" : 1 }\r\n\r\n  \n{"n": {"y": 7, "l": [{"y": "]"}]}, "y":2}\n{}\n{"y":3}'
    )
    assert read(write(tmp_path / "a.json", content), y="number") == {"y": [1, 2, None, 3]}


def test_nested_keys_lists_and_spark_vectors(tmp_path):
    path = lines(
        tmp_path,
        {"a": {"b": 1, "猫": {"v": [0.5, 0.5]}}, "a.c": 5, "p": {"type": 1, "values": [0.25, 0.75]}},
        {"a": None, "p": {"type": 0, "size": 2, "indices": [1], "values": [1.0]}},
        {"a": {"猫": {"v": [None, 1]}}, "p": {"type": 0, "size": 2, "indices": [], "values": []}},
        {"p": None},
    )
    assert open_source(path, names=[]).columns == ["a.b", "a.猫.v", "a.c", "p"]
    assert read(path, columns={"a.b": "number", "a.c": "number", "a.猫.v": "vector", "p": "vector"}) == {
        "a.b": [1, None, None, None],
        "a.c": [5, None, None, None],
        "a.猫.v": [[0.5, 0.5], [None, None], [None, 1], [None, None]],
        "p": [[0.25, 0.75], [0, 1], [0, 0], [None, None]],
    }


def test_long_integers_keep_their_digits(tmp_path):
    for extra in (1, 1.5, None):
        ids = read(lines(tmp_path, {"u": 2**60}, {"u": 2**60 + 1}, {"u": extra}), u="id")["u"]
        assert ids[:2] == read({"u": [2**60, 2**60 + 1]}, u="id")["u"]


def test_a_key_may_first_appear_late_but_must_appear(tmp_path):
    lines(tmp_path, {"y": 1, "c": "x"})
    lines(tmp_path, *['{"y": 1}'] * 150_000, {"y": 1, "c": "z"}, name="b.jsonl")
    assert read(tmp_path, c="category")["c"][-2:] == [None, "z"]
    lines(tmp_path, {"y": 1, "cc": "z"}, name="b.jsonl")
    assert "b.jsonl has no column 'c'" in refusal(tmp_path, c="category")


@pytest.mark.parametrize(
    "line",
    [
        '{"y": 1',
        '{"y": 1}}',
        '{"y": 1} {"y": 2}',
        '{"y" 1}',
        '{"y": }',
        '{"y": 1,}',
        "{y: 1}",
        '{"y": "a}',
        "5",
        '{"y": 1 "t": 2}',
    ],
)
def test_a_broken_line_is_named(tmp_path, line):
    assert "line 2,001" in refusal(lines(tmp_path, *['{"y": 0}'] * 2000, line, {"y": 0}), y="number")


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ('[{"y": 1}]', "JSON array"),
        ('{"y": 1, "y": 2}', "twice"),
        ('{"y": [1]}', "lists"),
        ('{"y": {"z": 1}}', "y"),
        ('{"y": 1x}', "1x"),
    ],
)
def test_other_refusals(tmp_path, line, word):
    assert word in refusal(lines(tmp_path, {"y": 0}, line), y="number")


def test_raw_columns_keep_one_type_and_all_their_digits(tmp_path):
    lines(tmp_path, {"x": 1, "t": "a", "u": 2**60 + 1})
    lines(tmp_path, {"x": "2.5", "t": 7, "u": None}, name="b.jsonl")
    assert read(tmp_path, x="raw", t="raw", u="raw") == {"x": [1, 2.5], "t": ["a", "7"], "u": [str(2**60 + 1), None]}


def test_long_keys_that_begin_alike_are_told_apart(tmp_path):
    keys = ["probabil", "probability", "probability_of_a", "probability_of_b", "probability_of_ab"]
    path = write(tmp_path / "a.jsonl", "{" + ", ".join(f'"{key}": {at}' for at, key in enumerate(keys)) + "}")
    assert read(path, columns=dict.fromkeys(keys, "number")) == {key: [at] for at, key in enumerate(keys)}


def test_a_key_may_be_escaped_in_any_way(tmp_path):
    keys = ["R&D/é", "R\\u0026D/é", "R&D\\/\\u00e9", "\\u0052&D/\\u00E9"]
    path = lines(tmp_path, *(f'{{"\\u0078": 0, "a": {{"{key}": {at}}}, "{key}": {at}}}' for at, key in enumerate(keys)))
    assert read(path, columns={"R&D/é": "number", "a.R&D/é": "number"}) == {
        "R&D/é": [0, 1, 2, 3],
        "a.R&D/é": [0, 1, 2, 3],
    }
    assert "twice" in refusal(lines(tmp_path, '{"y": 1, "\\u0079": 2}'), y="number")


def test_ids_that_lost_digits_as_floats_are_refused(tmp_path):
    assert read(lines(tmp_path, {"u": 7.0}, {"u": 0.5}), u="id") == read({"u": ["7", "0.5"]}, u="id")
    assert "may have become one" in refusal(lines(tmp_path, {"u": 7}, {"u": 1.5e18}), u="id")


@pytest.mark.parametrize("name", ["a.json", "a"])
@pytest.mark.parametrize("layout", [{}, {"indent": 2}, {"separators": ("\r\n,", ":")}], ids=str)
def test_an_array_of_objects_in_any_layout(tmp_path, cut_small, name, layout):
    cut_small()
    texts = [['},{"', "\\", "]", "é"][row % 4] for row in range(300)]
    rows = [{"t": text, "m": {"v": [row, 1]}, "y": row} for row, text in enumerate(texts)]
    path = write(tmp_path / name, "\ufeff " + json.dumps(rows, ensure_ascii=False, **layout) + "\n")
    found = read(path, columns={"t": "category", "y": "number", "m.v": "vector"})
    assert found == {"t": texts, "y": list(range(300)), "m.v": [[row, 1] for row in range(300)]}


def test_an_empty_array_is_a_part_with_no_rows(tmp_path):
    write(tmp_path / "a.json", "[ ]")
    write(tmp_path / "b.json", '[{"y": 1}]')
    assert read(tmp_path, y="number") == {"y": [1]}


@pytest.mark.parametrize("rows_above", [1, 2000])
@pytest.mark.parametrize(
    ("end", "words"),
    [
        ('{"y": 1}', "cut short"),
        ('{"y": 1},', "cut short"),
        ('{"y": "]', "cut short"),
        ('{"y": 1}][{"y": 2}]', "out of place"),
        ('{"y": 1} {"y": 2}]', "out of place"),
        ('7, {"y": 2}]', "out of place"),
        ('[{"y": 2}]]', "out of place"),
        ('{"y" 1}]', "not one whole JSON object"),
    ],
)
def test_a_broken_array_is_refused(tmp_path, cut_small, rows_above, end, words):
    cut_small()
    message = refusal(write(tmp_path / "a.json", "[" + '{"y": 0},\n' * rows_above + end), y="number")
    assert words in message
    assert any(f"a.json, line {line:,}:" in message for line in (rows_above, rows_above + 1))
