"""Judgements that are kept apart from a run, against trec_eval."""

import numpy as np
import pandas as pd
import pytest
import pytrec_eval

from daskeval import InputError, evaluate
from tests.joins.logs import BINARY, save

MEASURES = {"recall@5": "recall_5", "precision@5": "P_5", "ndcg@20": "ndcg_cut_20", "mean_ap": "map"}
MEASURES |= {"mrr": "recip_rank", "hit_rate@5": "success_5"}
JUDGED = {"query": "q", "on": "q,doc", "metric": list(MEASURES), **BINARY}


def items(seed, queries, most):
    random = np.random.default_rng(seed)
    pairs = [(q, f"d{doc}") for q in queries for doc in random.permutation(25)[: random.integers(1, most)]]
    return pd.DataFrame(pairs, columns=["q", "doc"]), random


def run(seed):
    rows, random = items(seed, range(5, 60), 12)
    return rows.assign(p=random.permutation(len(rows)) / len(rows))


def judgements(grades=4):
    rows, random = items(0, range(55), 25)
    return rows.assign(y=random.integers(-1, grades, len(rows)).clip(-(grades > 2)))


def trec_eval(rows, qrels, complete=True):
    """The means over queries that have a relevant item. With `complete`, as `trec_eval -c` gives them."""

    def nested(frame, column):
        return {str(q): dict(zip(own.doc, own[column].tolist(), strict=True)) for q, own in frame.groupby("q")}

    found = pytrec_eval.RelevanceEvaluator(nested(qrels, "y"), set(MEASURES.values())).evaluate(nested(rows, "p"))
    queries = [q for q in map(str, set(qrels.q[qrels.y > 0])) if complete or q in found]
    return {ours: np.mean([found.get(q, {}).get(theirs, 0) for q in queries]) for ours, theirs in MEASURES.items()}


def values(result, **where):
    return pytest.approx({name: result.get(name, **where) for name in MEASURES})


@pytest.mark.parametrize("grades", [2, 4])
def test_unretrieved_items_and_queries_count(tmp_path, either_way, grades):
    qrels = judgements(grades)
    saved = save(tmp_path / "qrels", pd.concat([qrels, qrels[:30]]), form="csv")
    result = evaluate(save(tmp_path / "run", run(1)), join=saved, unit="q", **JUDGED)
    assert trec_eval(run(1), qrels) == values(result)
    assert any("have no rows" in note and "score 0" in note for note in result.to_dict()["notes"])


def test_a_query_that_a_condition_may_have_removed_is_left_out(either_way):
    rows = run(1).assign(half=lambda rows: rows.q % 2)
    result = evaluate(rows, join=judgements(), where="q < 40", by="half", **JUDGED)
    kept = rows[rows.q < 40]
    assert trec_eval(kept, judgements(), complete=False) == values(result)
    assert trec_eval(kept[kept.half == 1], judgements(), complete=False) == values(result, slice={"half": "1"})
    assert any("left out" in note for note in result.to_dict()["notes"])


def test_a_table_may_list_only_the_relevant_items(either_way):
    relevant = judgements(2).query("y > 0")
    result = evaluate(run(1), join=relevant, **JUDGED | {"label": "join.matched"})
    assert trec_eval(run(1), relevant) == values(result)


def test_a_null_score_may_mean_unretrieved():
    both = run(1).merge(run(2).rename(columns={"p": "old"}), how="outer").merge(judgements(), how="outer")
    options = {"query": "q", "baseline": "old", "missing": "unretrieved", **BINARY}
    result = evaluate(both.fillna({"y": 0}), metric=list(MEASURES), **options)
    assert trec_eval(run(1), judgements()) == values(result)
    baseline = {row["metric"]: row["baseline"] for row in result.to_dict()["metrics"]}
    assert baseline == pytest.approx(trec_eval(run(2), judgements()))
    assert {row["metric"] for row in evaluate(both.fillna({"y": 0}), **options).to_dict()["metrics"]} >= {"mrr"}
    with pytest.raises(InputError, match="roc_auc needs a score in every row"):
        evaluate(both, metric="roc_auc", **options)


def test_a_model_may_retrieve_nothing_relevant():
    rows = {"q": [1, 1], "y": [1, 0], "p": [np.nan, 0.5], "old": [np.nan, np.nan]}
    result = evaluate(rows, query="q", baseline="old", missing="unretrieved", metric=list(MEASURES), **BINARY)
    assert dict.fromkeys(MEASURES, 0) == values(result)


def test_an_item_that_is_retrieved_twice_is_refused(either_way):
    with pytest.raises(InputError, match="would count twice"):
        evaluate(pd.concat([run(1), run(1)]), join=judgements(), **JUDGED)


def test_trec_files_and_a_derived_grade(tmp_path):
    run(1).assign(round="Q0").to_csv(tmp_path / "run.txt", sep=" ", header=False, index=False)
    judgements().to_csv(tmp_path / "qrels.txt", sep=" ", header=False, index=False)
    options = {"join": tmp_path / "qrels.txt", "names": ["q,doc,p,round", "q,doc,grade"], **JUDGED}
    result = evaluate(tmp_path / "run.txt", column="y = grade >= 2", **options)
    assert trec_eval(run(1), judgements().assign(y=lambda rows: (rows.y >= 2) * 1)) == values(result)
    with pytest.raises(InputError, match="from its columns alone"):
        evaluate(tmp_path / "run.txt", column="y = grade > p", **options)
