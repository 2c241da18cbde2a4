"""Kernels, texts, samplers, routed weights and chosen thresholds give scikit-learn's answers."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from imblearn import pipeline as imblearn_pipeline
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler
from sklearn import metrics
from sklearn import model_selection as ms
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from daskeval import InputError, cross_validate
from tests.crossval.tables import classification, columns, regression, scores

FOLDS = ms.KFold(3, shuffle=True, random_state=0)


@pytest.mark.parametrize("as_table", [False, True])
def test_a_precomputed_kernel_loses_the_columns_of_dropped_rows(as_table):
    X, y = regression(60)
    kernel = X @ X.T
    y[[3, 40]] = np.nan
    kept = ~np.isnan(y)
    model = KernelRidge(kernel="precomputed")
    given = {"source": columns(kernel, y), "label": "y"} if as_table else {"source": kernel, "y": y}
    search = cross_validate(model, **given, split=FOLDS, missing="drop")
    assert scores(search, "r2")[0] == pytest.approx(ms.cross_val_score(model, kernel[kept][:, kept], y[kept], cv=FOLDS))
    with pytest.raises(InputError, match="must be square"):
        cross_validate(model, columns(kernel, y), label="y", where="x0 > 0.5e3", missing="drop")


@pytest.mark.parametrize("positive", [0, 1])
def test_probabilities_that_tie_by_rounding_are_ranked_by_margin(positive):
    X, y = classification(300)
    X = X.astype(np.float32)
    X[:100] *= 1e-7  # so that their probabilities are all but 0.5
    split = [(np.arange(100, 300), np.arange(100))]
    model = LogisticRegression(fit_intercept=False)
    search = cross_validate(model, X, y, split=split, metric="roc_auc", positive=positive)
    expected = ms.cross_val_score(model, X, y, cv=split, scoring="roc_auc")
    assert len(search.predictions["score"].unique()) < 50
    assert scores(search, "roc_auc")[0] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("scaler_request, model_request", [(False, True), (True, False), ("other", True)])
def test_weights_go_where_set_fit_request_sends_them(scaler_request, model_request, wrap):
    X, y = regression()
    weight = np.random.default_rng(0).exponential(size=120) ** 3
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=scaler_request)
        if wrap:
            scaler = make_column_transformer((scaler, [0, 1, 2]))
        model = make_pipeline(scaler, Ridge(50).set_fit_request(sample_weight=model_request))
        expected = ms.cross_val_predict(model, X, y, cv=FOLDS, params={"sample_weight": weight})
        search = cross_validate(model, X, y, split=FOLDS, weight=weight)
    assert search.predictions["prediction"].to_numpy() == pytest.approx(expected)


def reviews():
    _, y = classification()
    random = np.random.default_rng(0)
    return pd.Series([" ".join(random.choice(["good", "fine", "bad", "awful"][k : k + 3], 4)) for k in y]), y


@pytest.mark.parametrize(
    "steps",
    [
        [TfidfVectorizer()],
        [make_union(CountVectorizer(), TfidfVectorizer(analyzer="char"))],
        [FunctionTransformer(lambda texts: texts.str.upper()), CountVectorizer()],
    ],
)
def test_a_vectoriser_gets_a_tables_one_text_column(tmp_path, steps):
    texts, y = reviews()
    pd.DataFrame({"review": texts, "y": y}).to_csv(tmp_path / "rows.csv", index=False)
    model = make_pipeline(*steps, LogisticRegression())
    search = cross_validate(model, tmp_path, label="y", split=FOLDS, metric="log_loss")
    expected = ms.cross_val_score(model, texts, y, cv=FOLDS, scoring="neg_log_loss")
    assert scores(search, "log_loss")[0] == pytest.approx(-expected)
    assert search.best_estimator.predict_proba(texts) == pytest.approx(model.fit(texts, y).predict_proba(texts))


def test_a_vectoriser_among_several_features_is_told_to_name_one():
    texts, y = reviews()
    with pytest.raises(InputError, match="one column of text, and there are 2 features"):
        cross_validate([TfidfVectorizer(), SVC()], {"review": texts, "title": texts, "y": y}, label="y")


@pytest.mark.parametrize("as_list", [True, False])
def test_a_sampler_changes_only_the_rows_that_are_fitted_on(as_list):
    X, y = classification(200, classes=4)
    y = (y == 0).astype(int)
    steps = [StandardScaler(), SMOTE(random_state=0), StandardScaler(), LogisticRegression()]
    model = imblearn_pipeline.make_pipeline(*steps)
    search = cross_validate(steps if as_list else model, X, y, param="smote__k_neighbors=3", split=FOLDS)
    model.set_params(smote__k_neighbors=3)
    expected = ms.cross_validate(model, X, y, cv=FOLDS, scoring="neg_log_loss", return_train_score=True)
    for side in ("test", "train"):
        assert scores(search, "log_loss", side)[0] == pytest.approx(-expected[f"{side}_score"])
    assert search.best_estimator.predict_proba(X) == pytest.approx(model.fit(X, y).predict_proba(X))


def test_weights_follow_the_rows_that_a_sampler_picks():
    X, y = classification(classes=3)
    y = (y == 0).astype(int)
    weight = np.arange(120) % 5 + 1.0
    sampler = RandomUnderSampler(random_state=0)
    search = cross_validate([sampler, GaussianNB()], X, y, weight=weight)
    expected = GaussianNB().fit(*sampler.fit_resample(X, y), sample_weight=weight[sampler.sample_indices_])
    assert search.best_estimator.predict_proba(X) == pytest.approx(expected.predict_proba(X))
    with pytest.raises(InputError, match="SMOTE does not say which rows"):
        cross_validate([SMOTE(), GaussianNB()], X, y, weight=weight)


@pytest.mark.parametrize("model", [GaussianNB(), SVC()])
@pytest.mark.parametrize("labels", [["no", "yes"], ["ok", "fraud"]])
def test_roc_auc_needs_no_positive_class(model, labels):
    X, y = classification()
    label = np.array(labels)[y]
    search = cross_validate(model, X, label, split=FOLDS, metric="roc_auc")
    assert scores(search, "roc_auc")[0] == pytest.approx(
        ms.cross_val_score(model, X, label, cv=FOLDS, scoring="roc_auc")
    )


def test_only_yes_is_taken_for_positive_where_that_matters():
    X, y = classification()
    expected = cross_validate(GaussianNB(), X, y, metric="f1")["f1"]
    assert cross_validate(GaussianNB(), X, np.array(["No", "Yes"])[y], metric="f1")["f1"] == expected
    with pytest.raises(InputError, match="positive="):
        cross_validate(GaussianNB(), X, np.array(["ok", "fraud"])[y], metric="f1")


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("model", [GaussianNB(), SVC()])
def test_the_test_rows_are_scored_at_the_out_of_fold_threshold(model, positive):
    X, y = classification(300, features=1, seed=3)
    names = ["best_f1", "recall_at_fpr@0.2", "precision_at_recall@0.5", "ks"]
    search = cross_validate(model, X, y, metric=names, positive=positive, test_size=0.2)
    held_out = search.predictions.to_pandas()
    tn, fp, fn, tp, thresholds = metrics.confusion_matrix_at_thresholds(held_out.y == positive, held_out.score)
    chosen = search.to_dict()["test_thresholds"]
    assert chosen["best_f1"] == thresholds[np.argmax(tp / (2 * tp + fp + fn))]
    assert chosen["ks"] == thresholds[np.argmax(abs(tp / (tp + fn) - fp / (fp + tn)))]

    is_test = ~np.isin(np.arange(300), held_out.row)
    truth = y[is_test] == positive
    if hasattr(model, "predict_proba"):
        score = search.best_estimator.predict_proba(X[is_test])[:, positive]
    else:
        score = search.best_estimator.decision_function(X[is_test]) * (2 * positive - 1)
    flagged = [score >= chosen[name] for name in names]
    assert [search.test[name] for name in names] == pytest.approx(
        [
            metrics.f1_score(truth, flagged[0]),
            metrics.recall_score(truth, flagged[1]),
            metrics.precision_score(truth, flagged[2]),
            abs(flagged[3][truth].mean() - flagged[3][~truth].mean()),
        ]
    )
