import pytest
from hypothesis import given
from hypothesis import strategies as st

from daskeval.report.numerals import PLAIN, NumberStyle, brief, number, percent, span
from daskeval.report.text import name_of, printable, shortened, told_apart, width

COUNT = NumberStyle(is_count=True)


def test_controls_are_spelt_out_and_letters_are_left_alone():
    assert printable("a\x1b[31m\n\x9b\u202e\udcff") == r"a\x1b[31m\n\x9b\u202e\udcff"
    assert printable("猫 é\u00a0می\u200cخواهم") == "猫 é\u00a0می\u200cخواهم"


@given(st.text(st.sampled_from("a 猫\u0301\x1b😀"), max_size=300), st.integers(4, 40))
def test_shortened_text_is_bounded_in_cells_and_in_length(text, most):
    short = shortened(text, most)
    assert width(short) <= most and len(short) <= 3 * most and "\x1b" not in short


def test_long_names_keep_the_end_that_tells_them_apart():
    assert shortened("warehouse/events/2027/part-17", 18) == "warehouse/...rt-17"


def test_missing_and_empty_names_differ():
    assert [name_of(None), name_of(""), name_of("None")] == ["(missing)", "(empty)", "None"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (number(None), "n/a"),
        (number(0.93), "0.9300"),
        (number(-0.0), "0.0000"),
        (number(0.999996), "0.999996"),
        (number(0.000123), "0.000123"),
        (number(3e-9), "3.000e-09"),
        (number(123.456), "123.46"),
        (number(1234567.8), "1,234,568"),
        (number(1e300), "1.000e+300"),
        (number(227.0, COUNT), "227"),
        (number(2.5, COUNT), "2.50"),
        (number(0.00003, PLAIN.of_differences()), "+0.000030"),
        (number(-12.0, COUNT.of_differences()), "-12"),
        (span([0.9, 0.95]), "0.9000 to 0.9500"),
        (span([0.800011, 0.800034]), "0.80001 to 0.80003"),
        (span([-0.01, 0.02], PLAIN.of_differences()), "-0.0100 to +0.0200"),
        (percent(0.99999), "99.999%"),
        (percent(0.5), "50.0%"),
        (brief(1_234_567, 5), "1.2M"),
    ],
)
def test_numbers(text, expected):
    assert text == expected


@given(st.lists(st.text("ab/猫", min_size=25, max_size=40), max_size=6), st.integers(14, 30))
def test_names_that_differ_still_do(middles, most):
    names = [f"{'x' * 30}{middle}{'y' * 30}" for middle in middles]
    short = told_apart(names, most)
    assert len(set(short)) == len(set(names)) and all(width(name) <= most for name in short)
