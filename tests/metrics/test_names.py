"""Other names for metrics are accepted or offered, but never one that means something else."""

import pytest
from sklearn import metrics as sk

from daskeval import InputError, evaluate
from daskeval.metrics import parse_metric
from tests import tables

_NOT_OURS = ("mutual_info", "rand", "completeness", "homogeneity", "v_measure", "fowlkes", "_samples", "d2_absolute")


def refusal(text):
    with pytest.raises(InputError) as caught:
        parse_metric(text)
    return str(caught.value)


@pytest.mark.parametrize(
    "theirs, ours",
    [
        ("roc_auc_score", "roc_auc"),
        ("matthews_corrcoef", "mcc"),
        ("fbeta_score@2", "fbeta@2"),
        ("mean_pinball_loss", "pinball@0.5"),
        ("mean_pinball_loss@0.9", "pinball@0.9"),
        ("ndcg_score", "ndcg"),
    ],
)
def test_scikit_learns_functions_are_accepted(theirs, ours):
    assert hasattr(sk, theirs.partition("@")[0]) and parse_metric(theirs).name == ours


def test_each_of_scikit_learns_scorers_is_accepted_or_told_its_name():
    for name in sk.get_scorer_names():
        if name.startswith("neg_"):
            assert "keeps its sign" in refusal(name)
        elif not any(part in name for part in (*_NOT_OURS, "top_k")):
            parse_metric(name)


@pytest.mark.parametrize(
    "text, offer",
    [
        ("map@10", "mean_ap@10"),
        ("NDCG@5", "ndcg@5"),
        ("ROC-AUC", "roc_auc"),
        ("logloss", "log_loss"),
        ("acuracy", "accuracy"),
        ("f1_marco", "f1_macro"),
        ("precison@3", "precision@3"),
        ("tpr", "recall"),
        ("wmape", "wape"),
        ("neg_brier_score", "brier"),
        ("mean_sqared_error", "mse"),
    ],
)
def test_another_name_for_the_same_thing_is_offered(text, offer):
    assert f"Did you mean {offer!r}?" in refusal(text)


@pytest.mark.parametrize(
    "text",
    ["mase", "rmsse", "nrmse", "mdape", "npv", "f3", "spearman", "incorrect", "f1_unweighted", "auc@10", "mse_macro"],
)
def test_a_different_thing_is_not(text):
    assert "Did you mean" not in refusal(text)


def test_a_result_is_read_by_the_same_names():
    result = evaluate(tables.regression(), **tables.REGRESSION, metric=["r2_score", "mape"])
    assert result["r2_score"] == result["r2"] > 0
    with pytest.raises(KeyError, match="Choose from 'r2', 'mape'"):
        result["mae"]


@pytest.mark.parametrize("text", ["tweedie_deviance@0.5", "partial_auc@0", "fbeta_score"])
def test_a_parameter_must_be_one_that_the_metric_has(text):
    assert "after '@'" in refusal(text)
