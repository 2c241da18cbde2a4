"""Metrics of the order within each query. Tied scores are averaged over their orders, after McSherry and Najork."""

from collections.abc import Callable

import numpy as np

from daskeval.compiled import kernel
from daskeval.metrics import shares
from daskeval.metrics.catalogue import Family, whole
from daskeval.metrics.evidence import Estimate, Evidence
from daskeval.statistics.queries import Hits, Queries, QueryMeans

PER_QUERY = Family("Per query", "with --query", lambda p: p.queries, "--query")

_SKIPPED = "queries with no relevant row"
_NONE_RELEVANT = "no query has a relevant row"


def _mean(e: Evidence, measure: Callable[..., np.ndarray], *parameters: float, by_rows: bool = False) -> Estimate:
    sums, weight, used, skipped = np.split(e.table(QueryMeans(measure, parameters, by_rows)), 4, axis=1)
    why = "queries of one class" if by_rows else _SKIPPED
    return Estimate(
        sums / weight,
        counts={"queries": used, "skipped": skipped},
        caveat=(skipped > 0, f"{{skipped:,}} {why} skipped"),
    )


def _query_auc(q: Queries) -> np.ndarray:
    return q.read(shares.ROC_AREA)


@PER_QUERY.metric("higher", default=True, undefined="no query has rows of both classes")
def gauc(e: Evidence) -> Estimate:
    """The mean ROC AUC of the queries, weighted by their rows. Queries of one class are skipped."""
    return _mean(e, _query_auc, by_rows=True)


@kernel
def _discount(ahead: np.ndarray, ties: np.ndarray, gain: np.ndarray, so_far: np.ndarray, out: np.ndarray) -> None:
    top = len(so_far) - 1
    for i in range(len(ahead)):
        first, stop = np.uint64(min(ahead[i], top)), np.uint64(min(ahead[i] + ties[i], top))
        out[i] = gain[i] * ((so_far[stop] - so_far[first]) / ties[i])


def _query_dcg(q: Queries, hits: Hits, k: float) -> np.ndarray:
    so_far = np.append(0, np.cumsum(1 / np.log2(np.arange(2, min(k, q.sizes.max()) + 2))))
    discounted = np.empty(len(hits.query))
    _discount(hits.ahead, hits.ties, hits.gain, so_far, discounted)
    return q.add_up(hits, discounted)


def _query_ndcg(q: Queries, k: float) -> np.ndarray:
    return _query_dcg(q, q.hits, k) / _query_dcg(q, q.ideal, k)


@PER_QUERY.metric("higher", default=True, parameter=whole("k", "10", default=10), undefined=_NONE_RELEVANT)
def ndcg(e: Evidence, k: float) -> Estimate:
    """The mean of sum(label / log2(1 + rank)) over the top k, as a share of that sum in the best order."""
    return _mean(e, _query_ndcg, k)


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


def _first_hit(q: Queries, payoff: np.ndarray) -> np.ndarray:
    """The expected payoff of the place, from 0, of each query's first relevant row."""
    hits, relevant = q.hits, q.steps.bins.pos
    first, expected = np.flatnonzero(q.steps.tp == relevant), np.zeros(len(q.sizes))
    _expect_payoff(first, hits.query, hits.ahead, hits.ties, relevant, payoff, expected)
    return expected


def _reciprocal_rank(q: Queries) -> np.ndarray:
    return _first_hit(q, 1 / np.arange(1, q.sizes.max() + 1))


@PER_QUERY.metric("higher", default=True, undefined=_NONE_RELEVANT)
def mrr(e: Evidence) -> Estimate:
    """Mean reciprocal rank: the mean of 1 / the rank of the first relevant row."""
    return _mean(e, _reciprocal_rank)


@kernel
def _expect_precisions(
    ahead: np.ndarray, ties: np.ndarray, relevant: np.ndarray, so_far: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(ahead)):
        others = (relevant[i] - 1) / max(ties[i] - 1, 1)  # the chance that another of the tied rows is relevant
        precisions = 0.0
        for place in range(ties[i]):
            precisions += (so_far[i] - relevant[i] + 1 + others * place) / (ahead[i] + place + 1)
        out[i] = relevant[i] / ties[i] * precisions


def _query_average_precision(q: Queries) -> np.ndarray:
    precisions = np.empty(len(q.hits.query))
    _expect_precisions(q.hits.ahead, q.hits.ties, q.steps.bins.pos, q.steps.tp, precisions)
    return q.add_up(q.hits, precisions) / q.relevant


@PER_QUERY.metric("higher", default=True, undefined=_NONE_RELEVANT)
def mean_ap(e: Evidence) -> Estimate:
    """The mean of each query's average precision at its relevant rows."""
    return _mean(e, _query_average_precision)


def _query_recall(q: Queries, k: float) -> np.ndarray:
    return q.read(shares.recall_in_top(k))


def _query_precision(q: Queries, k: float) -> np.ndarray:
    return _query_recall(q, k) * q.relevant / k


@PER_QUERY.metric("higher", name="precision", parameter=whole("k", "10"), undefined=_NONE_RELEVANT)
def precision_at_k(e: Evidence, k: float) -> Estimate:
    """The mean of the relevant rows in the top k, over k."""
    return _mean(e, _query_precision, k)


@PER_QUERY.metric("higher", name="recall", parameter=whole("k", "10"), undefined=_NONE_RELEVANT)
def recall_at_k(e: Evidence, k: float) -> Estimate:
    """The mean share of a query's relevant rows that are in its top k."""
    return _mean(e, _query_recall, k)


def _query_hit(q: Queries, k: float) -> np.ndarray:
    return _first_hit(q, (np.arange(q.sizes.max()) < k).astype(np.float64))


@PER_QUERY.metric("higher", parameter=whole("k", "10"), undefined=_NONE_RELEVANT)
def hit_rate(e: Evidence, k: float) -> Estimate:
    """The share of queries with a relevant row in the top k."""
    return _mean(e, _query_hit, k)
