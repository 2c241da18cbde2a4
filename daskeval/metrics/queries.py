"""Metrics of the order within each query. Tied scores are averaged over their orders, after McSherry and Najork."""

import math
from collections.abc import Callable

import numpy as np

from daskeval.compiled import kernel
from daskeval.errors import InputError
from daskeval.metrics import needs, shares
from daskeval.metrics.catalogue import Family, whole_parameter
from daskeval.metrics.group_stats import Estimate, GroupStats
from daskeval.statistics.queries import Hits, Queries, QueryMeans

PER_QUERY = Family("Per query", "with --query", needs.QUERY, is_per_query=True)

_SKIPPED = "queries with no relevant row"
_NONE_RELEVANT = "no query has a relevant row"
_TOP = {"parameter": whole_parameter("k", "10"), "undefined": _NONE_RELEVANT}
_MAX_EXPONENT = 900  # leaves float64 room to add up the gains


def _mean(stats: GroupStats, measure: Callable[..., np.ndarray], *parameters: float, by_rows: bool = False) -> Estimate:
    sums, weight, used, skipped = np.split(stats.table(QueryMeans(measure, parameters, by_rows)), 4, axis=1)
    why = "queries of one class" if by_rows else _SKIPPED
    return Estimate(
        sums / weight,
        weight=weight,
        counts={"queries": used, "skipped": skipped},
        caveat=(skipped > 0, f"{{skipped:,}} {why} skipped"),
    )


def _query_auc(queries: Queries) -> np.ndarray:
    return queries.read(shares.ROC_AREA)


@PER_QUERY.metric("higher", default=True, undefined="no query has rows of both classes")
def gauc(stats: GroupStats) -> Estimate:
    """The mean ROC AUC of the queries, weighted by their rows. Queries of one class are skipped."""
    return _mean(stats, _query_auc, by_rows=True)


@kernel
def _discount(ahead: np.ndarray, ties: np.ndarray, gain: np.ndarray, so_far: np.ndarray, out: np.ndarray) -> None:
    top = len(so_far) - 1
    for i in range(len(ahead)):
        first = np.uint64(min(ahead[i], top))
        stop = np.uint64(min(ahead[i] + ties[i], top))
        out[i] = gain[i] * ((so_far[stop] - so_far[first]) / ties[i])


def _query_dcg(queries: Queries, hits: Hits, k: float) -> np.ndarray:
    so_far = np.append(0, np.cumsum(1 / np.log2(np.arange(2, min(k, queries.depth) + 2))))
    discounted = np.empty(len(hits.query))
    _discount(hits.ahead, hits.ties, hits.gain, so_far, discounted)
    return queries.add_up(hits, discounted)


def _query_ndcg(queries: Queries, k: float) -> np.ndarray:
    return _query_dcg(queries, queries.hits, k) / _query_dcg(queries, queries.ideal, k)


@PER_QUERY.metric("higher", default=True, parameter=whole_parameter("k", "10", default=10), undefined=_NONE_RELEVANT)
def ndcg(stats: GroupStats, k: float) -> Estimate:
    """The mean of sum(label / log2(1 + rank)) over the top k, as a share of that sum in the best order."""
    return _mean(stats, _query_ndcg, k)


@PER_QUERY.metric("higher", name="ndcg", undefined=_NONE_RELEVANT)
def whole_ndcg(stats: GroupStats) -> Estimate:
    """NDCG over the whole of each ranking."""
    return _mean(stats, _query_ndcg, math.inf)


def _exponential_gain(grade: np.ndarray) -> np.ndarray:
    if grade.max(initial=0) > _MAX_EXPONENT:
        raise InputError(f"A label of {grade.max():g} is too large for ndcg_exp, which gains 2^label - 1. Use ndcg.")
    return np.asarray(np.exp2(grade) - 1)


def _query_ndcg_exp(queries: Queries, k: float) -> np.ndarray:
    ideal = queries.ideal  # in which rows tie only if their gains are equal
    ideal = ideal._replace(gain=ideal.ties * _exponential_gain(ideal.gain / ideal.ties))
    return _query_dcg(queries, queries.hits_gaining(_exponential_gain), k) / _query_dcg(queries, ideal, k)


@PER_QUERY.metric("higher", **_TOP)
def ndcg_exp(stats: GroupStats, k: float) -> Estimate:
    """NDCG with a gain of 2^label - 1, as in LightGBM and XGBoost."""
    return _mean(stats, _query_ndcg_exp, k)


@kernel
def _expect_payoff(
    first: np.ndarray,
    query: np.ndarray,
    ahead: np.ndarray,
    ties: np.ndarray,
    relevant: np.ndarray,
    payoff: np.ndarray,
    out: np.ndarray,
) -> None:
    for hit in first:
        none_yet = 1.0
        for place in range(ties[hit] - int(relevant[hit]) + 1):
            here = none_yet * relevant[hit] / (ties[hit] - place)
            out[query[hit]] += here * payoff[ahead[hit] + place]
            none_yet -= here


def _first_hit(queries: Queries, payoff: np.ndarray) -> np.ndarray:
    """The expected payoff of the place, from 0, of each query's first relevant row."""
    hits = queries.hits
    relevant = queries.steps.bins.pos
    first = np.flatnonzero(queries.steps.tp == relevant)
    expected = np.zeros(len(queries.sizes))
    _expect_payoff(first, hits.query, hits.ahead, hits.ties, relevant, payoff, expected)
    return expected


def _reciprocal_rank(queries: Queries, k: float = math.inf) -> np.ndarray:
    rank = np.arange(1, queries.sizes.max() + 1)
    return _first_hit(queries, np.where(rank <= k, 1 / rank, 0))


@PER_QUERY.metric("higher", default=True, undefined=_NONE_RELEVANT)
def mrr(stats: GroupStats) -> Estimate:
    """Mean reciprocal rank: the mean of 1 / the rank of the first relevant row."""
    return _mean(stats, _reciprocal_rank)


@PER_QUERY.metric("higher", name="mrr", **_TOP)
def mrr_at_k(stats: GroupStats, k: float) -> Estimate:
    """Mean reciprocal rank, in which a query with no relevant row in the top k scores 0."""
    return _mean(stats, _reciprocal_rank, k)


@kernel
def _expect_precisions(
    ahead: np.ndarray, ties: np.ndarray, relevant: np.ndarray, so_far: np.ndarray, top: int, out: np.ndarray
) -> None:
    for i in range(len(ahead)):
        others = (relevant[i] - 1) / max(ties[i] - 1, 1)  # the chance that another of the tied rows is relevant
        precisions = 0.0
        for place in range(min(ties[i], top - ahead[i])):
            precisions += (so_far[i] - relevant[i] + 1 + others * place) / (ahead[i] + place + 1)
        out[i] = relevant[i] / ties[i] * precisions


def _query_average_precision(queries: Queries, k: float = math.inf) -> np.ndarray:
    hits = queries.hits
    top = int(min(k, queries.depth))
    precisions = np.empty(len(hits.query))
    _expect_precisions(hits.ahead, hits.ties, queries.steps.bins.pos, queries.steps.tp, top, precisions)
    return queries.add_up(hits, precisions) / queries.relevant


@PER_QUERY.metric("higher", default=True, undefined=_NONE_RELEVANT)
def mean_ap(stats: GroupStats) -> Estimate:
    """The mean of each query's average precision at its relevant rows."""
    return _mean(stats, _query_average_precision)


@PER_QUERY.metric("higher", name="mean_ap", **_TOP)
def mean_ap_at_k(stats: GroupStats, k: float) -> Estimate:
    """The same, with a precision of 0 at each relevant row that is not in the top k, as trec_eval's map_cut has it."""
    return _mean(stats, _query_average_precision, k)


def _query_recall(queries: Queries, k: float) -> np.ndarray:
    return queries.read(shares.recall_in_top(k))


def _query_precision(queries: Queries, k: float) -> np.ndarray:
    return _query_recall(queries, k) * queries.relevant / k


@PER_QUERY.metric("higher", name="precision", **_TOP)
def precision_at_k(stats: GroupStats, k: float) -> Estimate:
    """The mean of the relevant rows in the top k, over k."""
    return _mean(stats, _query_precision, k)


@PER_QUERY.metric("higher", name="recall", **_TOP)
def recall_at_k(stats: GroupStats, k: float) -> Estimate:
    """The mean share of a query's relevant rows that are in its top k."""
    return _mean(stats, _query_recall, k)


def _query_hit(queries: Queries, k: float) -> np.ndarray:
    return _first_hit(queries, (np.arange(queries.sizes.max()) < k).astype(np.float64))


@PER_QUERY.metric("higher", **_TOP)
def hit_rate(stats: GroupStats, k: float) -> Estimate:
    """The share of queries with a relevant row in the top k."""
    return _mean(stats, _query_hit, k)
