import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import Client
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import daskeval
from daskeval.cli.run import run
from daskeval.errors import InputError

SQL = {"where": "country IN ('US', 'GB') AND p > 0.05", "column": {"os": "split_part(agent, '/', 1)"}, "by": "os"}
BINARY = {"label": "y", "score": "p", "metric": ["roc_auc", "log_loss"]}


@pytest.fixture(scope="module")
def log():
    random = np.random.default_rng(0)
    p = random.beta(1, 3, 3000)
    country = random.choice(["US", "GB", "DE"], len(p))
    agent = random.choice(["ios/17", "ios/18", "android/15"], len(p))
    y = (random.random(len(p)) < p).astype(int)
    rate = np.where(y, -1, np.where(country == "US", 0.1, 0.25))
    return pd.DataFrame({"p": p, "y": y, "country": country, "agent": agent, "rate": rate, "w": random.random(len(p))})


@pytest.fixture(scope="module")
def folder(log, tmp_path_factory):
    folder = tmp_path_factory.mktemp("log")
    log.to_parquet(folder, partition_cols=["country"])
    return folder


def test_the_same_bits_come_from_threads_a_cluster_and_the_cache(log, folder, tmp_path):
    options = {**BINARY, **SQL, "negative_rate": "rate", "intervals": True, "exact": True}
    local = daskeval.evaluate(folder, **options, cache=tmp_path).to_dict()
    cached = daskeval.evaluate(folder, **options, cache=tmp_path).to_dict()
    with Client(processes=False, n_workers=2, host="127.0.0.1", protocol="tcp", dashboard_address=None) as client:
        remote = daskeval.evaluate(folder, **options, client=client).to_dict()
    assert local["metrics"] == cached["metrics"] == remote["metrics"]
    assert (local["files_read"], cached["files_read"]) == (2, 0)
    assert local["rows"] == (log.country.isin(["US", "GB"]) & (log.p > 0.05)).sum()


def test_the_cache_follows_the_definitions(log, folder, tmp_path):
    for power, rate in ((1, 0.5), (2, 0.5), (2, 0.25)):
        result = daskeval.evaluate(folder, **BINARY, column=f"p = pow(p, {power})", negative_rate=rate, cache=tmp_path)
        expected = metrics.log_loss(log.y, log.p**power, sample_weight=np.where(log.y, 1, 1 / rate))
        assert result["log_loss"] == pytest.approx(expected)


def test_negatives_weigh_the_inverse_of_their_rate_times_any_weight(log):
    expected = metrics.log_loss(log.y, log.p, sample_weight=log.w / np.where(log.y, 1, log.rate))
    named = log.assign(y=np.where(log.y, "click", "none"))
    evaluator = daskeval.Evaluator(**BINARY, positive="click", negative_rate="rate", weight="w")
    evaluator.update(named)
    for result in (daskeval.evaluate(log, **BINARY, negative_rate="rate", weight="w"), evaluator.result()):
        assert result["log_loss"] == pytest.approx(expected)
        assert result.to_dict()["rows"] == len(log)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"negative_rate": 0}, "at most 1"),
        ({"negative_rate": 10}, "at most 1"),
        ({"negative_rate": "rate", "column": "rate = rate * 5"}, "holds 1.25 on a negative"),
        ({"negative_rate": "rate", "column": "rate = nullif(rate, 0.1)"}, "missing value"),
        ({"negative_rate": "rat"}, "Did you mean 'rate'"),
        ({"negative_rate": 0.5, "query": "country"}, "cannot go with"),
        ({"negative_rate": 0.5, "label": "country", "positive": "US"}, "one other"),
    ],
)
def test_a_rate_that_has_no_meaning_is_refused(log, options, words):
    with pytest.raises(InputError, match=words):
        daskeval.evaluate(log, **BINARY | options)


def test_a_text_that_no_row_holds_gets_a_note(log, folder, tmp_path):
    def unheld(result):
        return [note.split("'")[1] for note in result.to_dict()["notes"] if note.startswith("No row")]

    where = ["country != DE", "agent IN ('ios/17', 'IOS/18')", "agent != web"]
    for source in (log, folder, folder):
        assert unheld(daskeval.evaluate(source, **BINARY, where=where, cache=tmp_path)) == ["IOS/18", "web"]
    evaluator = daskeval.Evaluator(**BINARY, where=where)
    evaluator.update(log[log.country == "DE"])
    evaluator = daskeval.Evaluator.from_bytes(evaluator.to_bytes())
    evaluator.update(log[log.country != "DE"])
    assert unheld(evaluator.result()) == ["IOS/18", "web"]
    search = daskeval.cross_validate(LogisticRegression(), folder, label="y", feature="p", where=where, workers=1)
    assert unheld(search) == ["IOS/18", "web"]


def test_what_is_neither_sql_nor_a_value_never_keeps_every_row(log):
    with pytest.raises(InputError, match="single quotes"):
        daskeval.evaluate(log, **BINARY, where="country != US or GB")
    with pytest.raises(InputError, match="single quotes"):
        daskeval.cross_validate(LogisticRegression(), log, label="y", feature="p", where="country != US, GB", workers=1)


def test_the_header_shows_the_conditions(log):
    assert f"where {SQL['where']}," in " ".join(str(daskeval.evaluate(log, **BINARY, **SQL)).split())


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_what_a_label_is_derived_from_is_no_feature(log, tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    getattr(log, f"to_{suffix}")(path, index=False)
    column = ["twice = y * 2", "clicked = twice > 0", "logit = ln(p / (1 - p))"]
    options = {"label": "clicked", "where": "country = 'US' OR agent LIKE 'ios%'", "metric": "log_loss", "workers": 1}
    search = daskeval.cross_validate(LogisticRegression(), path, column=column, negative_rate="rate", **options)
    assert search.to_dict()["features"] == ["p", "w", "logit"]

    rows = log[(log.country == "US") | log.agent.str.startswith("ios")]
    features = np.column_stack([rows.p, rows.w, np.log(rows.p / (1 - rows.p))])
    model = LogisticRegression().fit(features, rows.y, sample_weight=1 / np.where(rows.y, 1, rows.rate))
    assert search.best_estimator.coef_ == pytest.approx(model.coef_, rel=1e-3)


def test_a_job_takes_a_table_of_columns_and_a_window(log, tmp_path):
    for day in ("2027-01-01", "2027-01-02"):
        log.to_csv(tmp_path / f"{day}.csv")
    (tmp_path / "job.toml").write_text("""
        days = 2
        [evaluate]
        paths = ["{date}.csv"]
        label = "y"
        score = "p"
        by = "os"
        where = "country IN ('US', 'GB')"
        negative_rate = 0.5
        output = "out"
        column = { os = "split_part(agent, '/', 1)" }
    """)
    done = CliRunner().invoke(run, [str(tmp_path / "job.toml"), "--date", "2027-01-02"])
    assert done.exit_code == 0, done.output
    assert json.loads((tmp_path / "out/result.json").read_text())["rows"] == 2 * (log.country != "DE").sum()
