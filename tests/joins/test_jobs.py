"""Joins in a job's window of days."""

import pytest

from daskeval import InputError
from tests.joins.logs import save
from tests.scheduling.nights import run, value, write_job

CLICKS = {"label": "join.matched", "on": "id", "cache": "cache"}


@pytest.fixture
def days(tmp_path):
    """Day d shows 10d and 10d + 1. The first is clicked, on the next day."""
    for day in range(1, 6):
        save(
            tmp_path / f"preds/dt=2027-01-0{day}", {"id": [10 * day, 10 * day + 1], "s": [0.9, 0.1], "q": day}, parts=1
        )
        save(tmp_path / f"clicks/dt=2027-01-0{day}", {"id": [10 * (day - 1)], "q": day - 1}, parts=1)
    return tmp_path


def test_joined_paths_cover_the_window_and_later_days(days):
    job = write_job(days, "days = 2\njoin_days = 1", join=["clicks/dt={date}"], **CLICKS)
    result = run(job, 3)
    assert (result["rows"], value(result, "accuracy"), result["joins"][0]["keys"]) == (4, 1, 3)
    with pytest.raises(InputError, match=r"no files for 2027-01-06 .*clicks"):
        run(job, 5)


def test_with_a_table_that_stays_the_same_only_the_new_day_is_read(days, either_way):
    job = write_job(days, "days = 3", join=["clicks"], **CLICKS)
    run(job, 4)
    result = run(job, 5)
    assert (result["files_read"], result["joins"][0]["matched"], result["joins"][0]["unused"]) == (1, 2, 3)


def test_judged_queries_outside_the_window_are_left_out(days):
    job = write_job(days, "days = 2", join=["clicks"], **CLICKS | {"on": "q,id"}, query="q", metric=["mrr"])
    assert value(run(job, 3), "mrr") == 1


@pytest.mark.parametrize(
    ("top", "path", "message"), [("", "clicks/dt={date}", "put join_days"), ("join_days = 1", "clicks", "needs {date}")]
)
def test_join_days_go_with_a_dated_join(days, top, path, message):
    with pytest.raises(InputError, match=message):
        run(write_job(days, top, join=[path], **CLICKS), 3)
