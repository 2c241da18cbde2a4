"""A join gives what pandas' merge does, whichever way it is carried out."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from daskeval import InputError, RunError, cross_validate, evaluate
from daskeval.joins import joining
from daskeval.report.facts import facts_of
from daskeval.results.stored import from_document
from tests.joins.logs import BINARY, counts, figures, hours, log, save

LOG = log()
SCORES = LOG[["id", "p", "user"]]
LABELS = LOG[["id", "y", "site"]].sample(frac=1, random_state=0)
CLICKS = {"on": "id", "label": "join.matched", "score": "p"}


@pytest.mark.parametrize("form", ["parquet", "csv", "jsonl"])
@pytest.mark.parametrize("spelt", [int, "k{:x}".format], ids=["integers", "text"])
def test_labels_and_slices_come_from_another_table(tmp_path, either_way, form, spelt):
    rows = save(tmp_path / "a", SCORES.assign(id=SCORES.id.map(spelt)), form=form)
    labels = save(tmp_path / "b", LABELS.assign(id=LABELS.id.map(spelt)), form=form)
    result = evaluate(rows, join=labels, on="id", by="site", exact=True, **BINARY)
    for site, own in LOG.groupby("site"):
        assert result.get("roc_auc", slice={"site": site}) == pytest.approx(metrics.roc_auc_score(own.y, own.p))
    assert counts(result) == (len(LOG), 0, 0, 0)


@pytest.mark.parametrize("options", [{"intervals": True, "by": "site"}, {"exact": True, "unit": "user"}])
def test_the_way_changes_no_bit(tmp_path, shuffled, options):
    rows = save(tmp_path / "a", SCORES)
    labels = save(tmp_path / "b", pd.concat([LABELS[100:], LABELS[200:300]]))
    options = {"join": labels, "on": "id", "unmatched": "drop", "where": "user > 20", **BINARY, **options}
    probed = figures(evaluate(rows, **options))
    shuffled()
    assert figures(evaluate(rows, **options)) == probed


def test_a_large_table_is_joined_once_however_many_passes(tmp_path, shuffled, monkeypatch):
    shuffled()
    partitions_sent = []
    send = joining.input_keys
    monkeypatch.setattr(joining, "input_keys", lambda *given: partitions_sent.append(given[2]) or send(*given))
    result = evaluate(save(tmp_path, SCORES), join=LABELS, on="id", query="user", **BINARY)
    assert result.to_dict()["passes"] > 1 and sorted(partitions_sent) == [0, 1, 2]


def test_clicks_with_repeats_and_strays(tmp_path, either_way):
    clicked = LOG.id[LOG.y == 1].tolist()
    events = {
        "id": [*clicked, *clicked[:50], 1, 2, *LOG.id[:500]],
        "type": ["click"] * (len(clicked) + 52) + ["view"] * 500,
    }
    gates = ["unused <= 2", "unmatched < 10"]
    result = evaluate(SCORES, join=save(tmp_path, events), join_where="type = click", gate=gates, exact=True, **CLICKS)
    assert result["roc_auc"] == pytest.approx(metrics.roc_auc_score(LOG.y, LOG.p))
    assert counts(result) == (len(clicked), len(LOG) - len(clicked), 50, 2)
    assert [gate["verdict"] for gate in result.to_dict()["gates"]] == ["pass", "fail"]
    [remark] = facts_of(from_document(result.to_dict())).remarks
    assert f"{len(clicked):,} rows matched" in remark and "2 of them unused, 50 duplicates" in remark


def test_unmatched_rows_stop_the_run_or_are_dropped_or_kept(either_way):
    options = {"join": LOG[["id", "y"]].drop([5, 9]), "on": "id", **BINARY}
    with pytest.raises(InputError, match=rf"for 2 of the 3,000 rows, .* id = ({LOG.id[5]}|{LOG.id[9]})\..*'drop'"):
        evaluate(SCORES, **options)
    with pytest.raises(InputError, match=r"column 'y' has a missing value.*coalesce\(y, 0\).*Only if"):
        evaluate(SCORES, unmatched="keep", **options)
    dropped = evaluate(SCORES, unmatched="drop", **options).to_dict()
    kept = evaluate(SCORES, unmatched="keep", missing="drop", **options).to_dict()
    assert (dropped["rows"], dropped["dropped"], kept["rows"], kept["dropped"]) == (2998, 0, 2998, 2)


@pytest.mark.parametrize("seen", [[1, 1, 2, None], ["1/2/2027", "13/1/2027", "1/2/2027", None]])
def test_rows_that_disagree_need_a_choice(either_way, seen):
    rows = {"id": [1, 2], "p": [0.9, 0.8]}
    labels = pd.DataFrame({"key": [1, 2, 2, 2], "y": [1, 0, 1, 2], "seen": seen, "ignored": range(4)})
    options = {"join": labels, "on": "id=key", **BINARY}
    with pytest.raises(InputError, match=r"key = 2 that disagree on 'y' \(0 and \d\).*latest="):
        evaluate(rows, **options)
    assert evaluate(rows, latest="seen", **options)["correct"] == 2
    assert evaluate(rows, earliest="seen", **options)["correct"] == 1
    with pytest.raises(InputError, match="have the same 'key'"):
        evaluate(rows, earliest="key", **options)


def test_a_window_takes_each_rows_own_events(tmp_path, either_way):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"user": random.integers(0, 40, 500), "ts": hours(*random.integers(0, 100, 500)), "guess": 0.0})
    events = pd.DataFrame({"user": random.integers(0, 50, 300), "at": hours(*random.permutation(400)[:300] / 4)})
    events["paid"] = random.random(300)
    mature = rows[rows.ts + pd.Timedelta("10h") <= events["at"].max()].reset_index()
    pairs = mature.merge(events, on="user")
    pairs = pairs[(pairs["at"] >= pairs.ts) & (pairs["at"] <= pairs.ts + pd.Timedelta("10h"))]
    last = pairs.sort_values("at").groupby("index").last()

    options = {"join": events, "on": "user", "within": "ts,at,10h", "label": "paid", "prediction": "guess"}
    result = evaluate(save(tmp_path, rows), latest="at", unmatched="drop", **options)
    assert result["mae"] == pytest.approx(last.paid.mean())
    assert counts(result)[:2] == (len(last), len(mature) - len(last))
    assert result.to_dict()["joins"][0]["immature"] == len(rows) - len(mature)
    with pytest.raises(InputError, match="disagree on 'paid'"):
        evaluate(rows, unmatched="drop", **options)
    with pytest.raises(InputError, match="each of the 500 rows ends after the latest time"):
        evaluate(rows, **options | {"within": "ts,at,1w"})


def test_one_table_supplies_the_key_of_the_next(tmp_path, either_way):
    old = LOG[["id", "user"]].assign(p=LOG.p[::-1].to_numpy())
    users = pd.DataFrame({"uid": range(300), "age": np.arange(300) % 3})
    joins = {"join": [old, users], "on": ["id", "user=uid"], "where": ["join2.age != 1", "site != a"]}
    result = evaluate(save(tmp_path, LOG.drop(columns="user")), baseline="join.p", metric="brier", **joins, **BINARY)
    kept = (LOG.user % 3 != 1) & (LOG.site != "a")
    delta = metrics.brier_score_loss(LOG.y[kept], LOG.p[kept]) - metrics.brier_score_loss(LOG.y[kept], old.p[kept])
    assert result.to_dict()["metrics"][0]["delta"] == pytest.approx(delta)
    assert counts(result, 1)[0] == (LOG.site != "a").sum()


def test_scores_may_be_a_pattern_or_a_list(either_way):
    scores = np.random.default_rng(0).dirichlet([1, 1, 1], len(LOG))
    table = pd.DataFrame({"id": LOG.id, "v": list(scores), **dict(zip(["p_a", "p_b", "p_c"], scores.T, strict=True))})
    options = {"join": pd.concat([table[::-1], table[:9]]), "on": "id", "label": "site"}
    expected = pytest.approx(metrics.log_loss(LOG.site, scores))
    assert evaluate(LOG, score="join.p_*", **options)["log_loss"] == expected
    assert evaluate(LOG, score="v", classes="a,b,c", **options)["log_loss"] == expected


def test_dask_frames_on_both_sides(either_way):
    result = evaluate(dd.from_pandas(SCORES, 3), join=dd.from_pandas(LABELS, 2), on="id", **BINARY)
    assert result["brier"] == pytest.approx(metrics.brier_score_loss(LOG.y, LOG.p))


def test_rows_that_change_their_order_are_never_paired_wrongly(shuffled):
    shuffled()
    random = np.random.default_rng(0)
    frame = dd.from_pandas(SCORES, 2).map_partitions(lambda rows: rows.sample(frac=1, random_state=random), meta=SCORES)
    with pytest.raises(RunError, match="another order"):
        evaluate(frame, join=LABELS, on="id", **BINARY)


def test_the_cache_spares_the_join_until_a_joined_file_changes(tmp_path, either_way, monkeypatch):
    rows = save(tmp_path / "a", SCORES)
    options = {"join": save(tmp_path / "b", LOG[LOG.y == 1]), "cache": tmp_path / "cache", **CLICKS}
    first = evaluate(rows, **options)
    with monkeypatch.context() as patched:
        patched.delattr(joining, "table_rows")
        assert figures(evaluate(rows, **options)) == figures(first)
    save(tmp_path / "b", LOG[LOG.y == 0])
    assert evaluate(rows, **options)["roc_auc"] == pytest.approx(1 - first["roc_auc"], abs=1e-4)


def test_a_search_learns_from_neither_keys_nor_the_labels_table(tmp_path, either_way):
    users = pd.DataFrame({"user": range(300), "age": np.arange(300) % 7})
    joins = {"join": [LABELS.assign(leak=LABELS.y), users], "on": ["id", "user"]}
    joined = cross_validate(LogisticRegression(), save(tmp_path, SCORES), label="y", workers=1, **joins)
    merged = cross_validate(LogisticRegression(), LOG[["p", "y"]].assign(age=LOG.user % 7), label="y", workers=1)
    assert joined.to_dict()["features"] == ["p", "age"] and counts(joined) == (len(LOG), 0, 0, 0)
    assert joined.best_estimator.coef_ == pytest.approx(merged.best_estimator.coef_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on": None}, "needs the key"),
        ({"join": None}, "on= is about a joined table"),
        ({"on": ["id", "user"]}, "not 2 for 1.*'a,b'"),
        ({"on": "id,"}, "is not KEY"),
        ({"on": "user"}, "has no column 'user'"),
        ({"by": "sit"}, "joined with .* no column 'sit'. Did you mean 'site'"),
        ({"latest": "seen"}, "has no column 'seen'"),
        ({"latest": "y", "earliest": "y"}, "Give only one"),
        ({"within": "ts,at,24"}, "is not TIME,JOINED_TIME,SPAN"),
        ({"label": "join.matched", "unmatched": "drop"}, "join.matched needs every row"),
        ({"join_where": "y = 5"}, "has no row with a key"),
        ({"gate": "unmatched = 0 by site"}, "belong to no slice"),
        ({"join": None, "on": None, "gate": "unmatched = 0"}, "tests a count of a join"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(SCORES, **{"join": LABELS, "on": "id", **BINARY} | options)


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_expressions_come_before_and_after_a_join(tmp_path, either_way, form):
    clicks = LOG[LOG.y == 1].assign(id=lambda rows: "k" + rows.user.astype(str) + "/" + rows.p.astype(str))
    clicks = clicks.assign(is_paid=clicks.site == "a", day=hours(*clicks.user).date)
    rows = LOG[["p"]].assign(tail=LOG.user.astype(str) + "/" + LOG.p.astype(str))
    columns = ["id = 'k' || tail", "y = coalesce(y, 0)"]
    where = "NOT join.matched OR (is_paid AND day >= 2027-01-03)"
    table = save(tmp_path, clicks[["id", "y", "is_paid", "day"]], form=form)
    result = evaluate(rows, join=table, on="id", column=columns, where=where, **BINARY)
    kept = LOG[(LOG.y == 0) | ((LOG.site == "a") & (LOG.user >= 48))]
    assert result["brier"] == pytest.approx(metrics.brier_score_loss(kept.y, kept.p))


def test_a_text_that_no_joined_row_holds_gets_a_note():
    result = evaluate(SCORES, join=LABELS, join_where="site IN ('a', 'z')", **CLICKS)
    assert any("'z'" in note for note in result.to_dict()["notes"])


def test_a_joined_csv_is_read_as_it_would_be_by_itself(tmp_path, either_way):
    lines = ["id;y;p;version", "1;1.0;0,9;1.10", "1;1;0,9;1.10", "2;0;0,25;1.1", "3;1;0,5;NA", "3;1;0,5;"]
    (tmp_path / "a.csv").write_text("\n".join(lines).replace("1.0", "1,0"))
    (tmp_path / "b.csv").write_text("id,y,p,version\n4,0,0.5,beta\n")
    result = evaluate({"id": [1, 2, 3, 4]}, join=tmp_path, on="id", by="version", metric="brier", **BINARY)
    briers = [result.get("brier", slice={"version": version}) for version in ("1.10", "1.1", "beta")]
    assert briers == pytest.approx([0.01, 0.0625, 0.25])


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_joined_files_may_differ_in_their_types(tmp_path, either_way, form):
    save(tmp_path / "a", LABELS[:1000].astype({"y": bool}), parts=1)
    save(tmp_path / "b", LABELS[1000:], parts=1, form=form)
    result = evaluate(SCORES, join=tmp_path, on="id", **BINARY)
    assert result["brier"] == pytest.approx(metrics.brier_score_loss(LOG.y, LOG.p))


def test_missing_values_agree_and_numerals_are_ordered_as_numbers():
    labels = pa.table({"id": [1, 1, 2, 2], "y": [0, 1, 1, 1], "g": [0, 0, np.nan, None], "v": ["9", "10", "1", "1"]})
    assert evaluate({"id": [1, 2], "p": [0.9, 0.9]}, join=labels, on="id", by="g", latest="v", **BINARY)["correct"] == 2


def test_a_joined_csv_keeps_its_decimal_comma(tmp_path):
    (tmp_path / "a.csv").write_text("id;y\n1;1.250\n2;0,5\n")
    assert evaluate({"id": [1, 2], "p": [0.0, 0.0]}, join=tmp_path, on="id", label="y", prediction="p")["mae"] == 625.25


def test_a_name_that_is_exactly_a_joined_column_is_never_taken_for_another(tmp_path):
    rows = {"ID": [1, 2], "Y": [0, 1], "p": [1.0, 0.0]}
    options = {"join": {"id": [1, 2], "y": [1, 0]}, "on": "id", "score": "p", "metric": "brier", "by": "id"}
    for source in (rows, save(tmp_path, rows, parts=1)):
        for mistaken in ({"label": "y"}, {"label": "z", "column": "z = y + 0"}):
            with pytest.raises(InputError, match=r"Write join\.y or Y"):
                evaluate(source, **mistaken, **options)
        assert evaluate(source, label="join.y", **options)["brier"] == 0
        assert evaluate(source, label="Y", **options)["brier"] == 1
