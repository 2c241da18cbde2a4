"""Intervals, paired comparisons and gates."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from daskeval import InputError, evaluate
from daskeval.core import tolerances
from daskeval.core.buckets import buckets_of_units
from daskeval.core.plan import plan_for_task
from daskeval.core.slots import slots_for
from daskeval.metrics import parse_metric
from daskeval.options.evaluate import EvaluateSpec
from daskeval.statistics.replicates import BUCKETS
from daskeval.tasks import Binary
from daskeval.tasks.task import Model
from tests import tables
from tests.metrics import oracles
from tests.tables import BINARY, REGRESSION, partition


def models(rows=6000, seed=0, slices=6):
    """The candidate is the better model, but in slice 0, and less so in slice 1."""
    rng = np.random.default_rng(seed)
    z, slice_ = rng.normal(size=rows), rng.integers(0, slices, rows)
    noise = np.select([slice_ == 0, slice_ == 1], [2.0, 0.9], 0.1)
    new, old = (expit(2 * (z + rng.normal(0, spread, rows))) for spread in (noise, 0.3))
    return {"y": (rng.random(rows) < expit(2 * z)).astype(int), "s": new, "old": old, "g": slice_, "u": np.arange(rows)}


def light_tailed_regression(rows, seed):
    table = tables.regression(rows, seed)
    return table | {"y": np.log(table["y"]) + 5, "p": np.log(table["p"]) + 5}


def width(interval):
    return interval[1] - interval[0]


def test_a_proportion_of_independent_rows_has_wilsons_interval():
    row = evaluate({"y": [1] * 40 + [0] * 60, "p": [1] * 37 + [0] * 63}, **REGRESSION, intervals=True).row("recall")
    assert row["interval"] == pytest.approx(stats.binomtest(37, 40).proportion_ci(method="wilson"), rel=1e-6)


def test_a_paired_difference_is_the_jackknife_over_buckets_of_units(monkeypatch):
    table = models(128, seed=1) | {"u": np.arange(128) // 2}
    monkeypatch.setattr("daskeval.core.rows.buckets_of_units", lambda _: buckets_of_units(table["u"]))
    row = evaluate(table, **BINARY, baseline="old", unit="u").row("roc_auc")
    bucket = buckets_of_units(table["u"])
    kept = [bucket != left_out for left_out in np.unique(bucket)]
    deltas = [roc_auc_score(table["y"][k], table["s"][k]) - roc_auc_score(table["y"][k], table["old"][k]) for k in kept]
    sizes = [np.bincount(bucket[table["y"] == y]) for y in (0, 1)]
    df = round(min(each.sum() ** 2 / (each**2).sum() for each in sizes)) - 1
    reach = stats.t.ppf(0.975, df) * np.std(deltas) * np.sqrt(len(kept) - 1)
    low, high = row["delta_interval"]
    # The difference's own tail lies opposite to its replicates', and only that side reaches further.
    short, long = (row["delta"] - low, high - row["delta"])[:: 1 if stats.skew(deltas) < 0 else -1]
    assert short == pytest.approx(reach) and reach < long < 2 * reach


@pytest.mark.parametrize(
    "make, options, oracle",
    [
        (tables.binary, BINARY, oracles.BINARY),
        (tables.multiclass, tables.MULTICLASS, oracles.MULTICLASS),
        (light_tailed_regression, REGRESSION | {"n_features": 1}, oracles.REGRESSION),
    ],
)
def test_each_interval_is_as_wide_as_the_metric_varies(make, options, oracle):
    options = options | {"metric": [name.replace("top@30", "top@600") for name in oracle], "weight": "w"}
    samples = [evaluate(make(2000, seed), **options, intervals=True) for seed in range(40)]
    with_interval = [name for name in options["metric"] if samples[0].row(name)["interval"]]
    assert len(with_interval) > len(oracle) / 2
    for name in with_interval:
        spread = np.std([sample[name] for sample in samples], ddof=1)
        usual_width = np.median([width(sample.row(name)["interval"]) for sample in samples])
        widest = 1.5 if parse_metric(name).metric.interval != "half-samples" else 3  # those allow for a bias too
        assert 0.5 < usual_width / (4 * spread) < widest, name


def test_repeating_a_units_rows_adds_no_certainty():
    table = models(1000)
    repeated = tables.take(table, np.tile(np.arange(1000), 20))
    once, often, ignored = (
        evaluate(t, **BINARY, **o)
        for t, o in ((table, {"unit": "u"}), (repeated, {"unit": "u"}), (repeated, {"intervals": True}))
    )
    for name in ("accuracy", "roc_auc", "log_loss"):
        assert often.row(name)["interval"] == pytest.approx(once.row(name)["interval"], rel=1e-3)
        assert width(ignored.row(name)["interval"]) < width(once.row(name)["interval"]) / 2


@pytest.mark.parametrize("cells", [1 << 24, 1 << 10], ids=["one histogram", "shuffled by slice"])
def test_every_way_of_binning_gives_much_the_same_intervals(tmp_path, request, monkeypatch, cells):
    table, options = (
        models(),
        BINARY | {"baseline": "old", "unit": "u", "by": "g", "metric": ["roc_auc", "average_precision"]},
    )
    expected = evaluate(table, **options).to_dict()["metrics"]
    request.getfixturevalue("miniature")
    monkeypatch.setattr("daskeval.core.slots._BUCKET_CELLS", cells)
    for row, sorted_whole in zip(
        evaluate(partition(tmp_path, table), **options).to_dict()["metrics"], expected, strict=True
    ):
        for field in ("interval", "delta_interval"):
            assert width(row[field]) == pytest.approx(width(sorted_whole[field]), rel=0.1)


@pytest.mark.parametrize("weight", [None, "w"])
def test_one_read_gives_the_intervals_of_all_models_and_slicings(tmp_path, miniature, monkeypatch, weight):
    monkeypatch.setattr("daskeval.core.slots._BUCKET_CELLS", 1 << 10)
    table = models()
    files = partition(tmp_path, table | {"h": table["u"] % 5, "w": 1.0 + table["u"] % 3})
    options = BINARY | {"unit": "u", "weight": weight, "metric": ["roc_auc", "average_precision"], "exact": True}
    together = evaluate(files, **options, baseline="old", by=["g", "h"])
    for column in ("g", "h"):
        alone = evaluate(files, **options, by=column)
        assert together.to_dict()["passes"] == alone.to_dict()["passes"]
        for name in options["metric"]:
            expected = alone.row(name, slice={column: 3})["interval"]
            assert together.row(name, slice={column: 3})["interval"] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("metric, is_coarse", [("average_precision", True), ("break_even", False)])
def test_only_areas_take_their_intervals_from_coarse_bins(metric, is_coarse):
    spec = EvaluateSpec.of(BINARY | {"metric": ["roc_auc", metric], "intervals": True})
    task = Binary(label=("y",), models=(Model(name="s", score=("s",)),))
    slots = slots_for(plan_for_task(spec, task))
    [slot] = [slot for slot in slots if slot.by_bucket and hasattr(slot.statistic, "bins")]
    assert slot.statistic.bin_budget(200 * BUCKETS) == (640 if is_coarse else 1310)


def test_queries_are_their_own_units():
    table = models() | {"q": np.arange(6000) // 12}
    row = evaluate(table, **BINARY, query="q", baseline="old", metric="gauc").row("gauc")
    each = [
        roc_auc_score(y, s)
        for y, s in zip(table["y"].reshape(-1, 12), table["s"].reshape(-1, 12), strict=True)
        if np.ptp(y)
    ]
    assert width(row["interval"]) == pytest.approx(4 * stats.sem(each), rel=0.3) and row["delta_interval"][1] < 0


@pytest.mark.parametrize(
    "options, positives", [({"intervals": True}, 9), ({"unit": "u"}, 50)], ids=["few positives", "few units"]
)
def test_too_little_data_gives_a_note_and_no_interval(options, positives):
    table = {"y": np.arange(200) < positives, "s": np.linspace(1, 0, 200), "u": np.arange(200) % 9}
    result = evaluate(table, **BINARY, **options)
    for name in ("roc_auc", "recall", "f1"):
        assert result.row(name)["interval"] is None and "no interval" in result.row(name)["note"]


def test_a_perfect_score_is_not_certain():
    result = evaluate({"y": np.arange(200) < 15, "s": (np.arange(200) < 15) * 1.0}, **BINARY, intervals=True)
    assert all(0.7 < result.row(name)["interval"][0] < 0.9 for name in ("roc_auc", "recall", "f1"))


def test_worse_slices_come_largest_harm_first():
    assert [entry["slice"] for entry in evaluate(models(), **BINARY, baseline="old", by="g").to_dict()["worse"]] == [
        {"g": "0"},
        {"g": "1"},
    ]


def test_equally_good_models_have_no_worse_slice():
    table = models(60_000, slices=200)
    swap = np.random.default_rng(1).random(60_000) < 0.5
    table["s"], table["old"] = np.where(swap, [table["s"], table["old"]], [table["old"], table["s"]])
    document = evaluate(table, **BINARY, baseline="old", by="g", gate="delta.roc_auc >= 0 by g").to_dict()
    by_chance = [row for row in document["metrics"] if row["metric"] == "roc_auc" and row["delta_interval"][1] < 0]
    assert by_chance and document["worse"] == [] and document["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    "gate, options, verdict, status",
    [
        ("roc_auc >= 0.6", {}, "pass", 0),
        ("roc_auc > 0.95", {}, "fail", 3),
        ("log_loss<0.3", {}, "fail", 3),
        ("roc_auc >= {roc_auc}", {}, "inconclusive", 4),
        ("roc_auc >= {roc_auc}", {"inconclusive": "pass"}, "inconclusive", 0),
        ("delta.roc_auc >= -0.1 by g", {"baseline": "old"}, "fail", 3),
        ("roc_auc >= 0.6 by g", {"min_rows": 5000}, "inconclusive", 4),
        ("roc_auc >= 0.99 by g", {"min_rows": 5000}, "fail", 3),
        ("roc_auc >= 0.99 by g", {"min_rows": 7000}, "inconclusive", 4),
        ("ks >= 0.1", {"metric": "accuracy"}, "pass", 0),
        ("rows >= 6000", {}, "pass", 0),
        ("rows >= 5000 by g", {"min_rows": 5000}, "fail", 3),
        ("dropped = 0", {}, "pass", 0),
        ("roc_auc >= 0.5 by y", {}, "inconclusive", 4),
    ],
)
def test_verdicts(gate, options, verdict, status):
    table = models()
    result = evaluate(table, **BINARY, gate=gate.format(roc_auc=roc_auc_score(table["y"], table["s"])), **options)
    assert (result.verdict, result.exit_status) == (verdict, status)


def test_the_error_bound_alone_leaves_no_verdict_open(miniature, monkeypatch):
    monkeypatch.setattr(tolerances, "OVERALL_TOLERANCE", 1)
    table = models()
    low, _ = evaluate(table, **BINARY, metric="ks", intervals=True, exact=True).row("ks")["interval"]
    assert evaluate(table, **BINARY, metric="ks").row("ks")["error_bound"] > 1e-4
    verdicts = [evaluate(table, **BINARY, gate=f"ks >= {low + nudge}").verdict for nudge in (-1e-9, 1e-9)]
    assert verdicts == ["pass", "inconclusive"]


@pytest.mark.parametrize(
    "gate, message", [("rocauc >= 1", "'roc_auc'"), ("roc_auc => 1", "OP"), ("delta.f1 > 0", "baseline=")]
)
def test_a_misspelt_gate_is_refused_before_any_file_is_opened(gate, message):
    with pytest.raises(InputError, match=message):
        evaluate("no/such/folder", **BINARY, gate=gate)


def test_too_little_data_leaves_all_but_a_count_open():
    table = {"y": [1, 0], "s": [0.7, 0.2]}
    assert [evaluate(table, **BINARY, gate=gate).verdict for gate in ("best_f1 > 0.9", "fp <= 0")] == [
        "inconclusive",
        "pass",
    ]


@pytest.mark.parametrize(
    "metric, options", [("hit_rate@1", {"query": "q"}), ("accuracy", {}), ("top_k_accuracy@1", {})]
)
def test_models_that_never_disagreed_still_might(metric, options):
    table = models(300) | {"q": np.arange(300) // 3}
    table |= {name: np.column_stack([1 - p, p]) for name, p in (("s", table["s"]), ("old", 0.25 + table["s"] / 2))}
    assert (
        evaluate(table, **BINARY, baseline="old", gate=f"delta.{metric} >= -0.001", **options).verdict == "inconclusive"
    )
    assert evaluate(table, **BINARY, baseline="s", gate=f"delta.{metric} >= 0", **options).verdict == "pass"


def test_an_undefined_baseline_is_named_as_the_cause():
    table = models()
    result = evaluate(table | {"old": 9 * table["old"]}, **BINARY, baseline="old", gate="delta.log_loss <= 0")
    assert "baseline, some scores lie outside" in result.to_dict()["gates"][0]["note"]


def test_averages_of_many_small_classes_allow_for_their_bias():
    rng, classes, samples = np.random.default_rng(0), 500, 40
    label = rng.integers(0, classes, samples * classes * 25)
    guess = np.where(rng.random(len(label)) < 0.6, label, rng.integers(0, classes, len(label)))
    table = {"y": label, "p": guess, "g": np.arange(len(label)) % samples, "h": np.arange(len(label)) % (5 * samples)}
    result = evaluate(
        table, **REGRESSION, task="classification", metric="precision_weighted", by=["g", "h"], intervals=True
    )
    intervals = [result.row("precision_weighted", {"g": at})["interval"] for at in range(samples)]
    assert sum(low <= 0.6 + 0.4 / classes <= high for low, high in intervals) >= 35
    assert result.row("precision_weighted", {"h": 0})["interval"] is None


@pytest.mark.parametrize(("mistakes", "verdict"), [(5, "inconclusive"), (6, "inconclusive"), (7, "fail")])
@pytest.mark.parametrize("rule", ["accuracy >= 0.99", "fpr <= 0.01"])
def test_rare_mistakes_fail_one_slice_of_many_only_when_chance_cannot_explain_them(rule, mistakes, verdict):
    """At 1%, 100 rows have 6 mistakes once in 1,900 tries and 7 once in 14,000. The limit is 1 in 8,000."""
    rows = np.arange(20_000)
    table = {"y": rows * 0, "guess": (rows < mistakes) * 1, "g": rows // 100}
    result = evaluate(table, label="y", prediction="guess", metric="accuracy", gate=f"{rule} by g")
    first, second, *_ = result.to_dict()["gates"]
    assert first["verdict"] == verdict and second["note"] is None
    assert ("past the limit, but among 200 tests" in str(first["note"])) == (verdict == "inconclusive")
