"""`cross_validate` shows its options, and leaves the calling process as it found it."""

import inspect
import os
import re
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import threadpool_info, threadpool_limits

from daskeval import cross_validate
from daskeval.options.crossval import CrossvalSpec
from tests.crossval.tables import classification, regression


def test_the_signature_and_docstring_have_every_option():
    parameters = inspect.signature(cross_validate).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}
    declared = {item.name: None if item.default == () else item.default for item in fields(CrossvalSpec)}
    assert defaults | {"estimator": None} == declared
    documented = re.findall(r"^\w+(?:, \w+)*(?=\n    )", inspect.getdoc(cross_validate), re.MULTILINE)
    assert set(declared) <= set(", ".join(documented).split(", "))
    assert not any(each.annotation is each.empty for each in parameters)


def host_state():
    threads = [pool["num_threads"] for pool in threadpool_info()]
    return list(warnings.filters), warnings.showwarning, dict(os.environ), list(sys.path), threads, os.fstat(1).st_ino


def test_searches_in_several_threads_leave_the_host_as_it_was():
    def search(turn):
        if turn % 2:
            return cross_validate(Ridge(), *regression(), param="alpha=1,2", progress=True)
        return cross_validate(LogisticRegression(max_iter=1), *classification(), param="C=1,2", progress=True)

    alone = [search(turn).to_dict()["warnings"] for turn in range(2)]
    with threadpool_limits(2), warnings.catch_warnings(record=True, action="always") as shown:
        before = host_state()
        with ThreadPoolExecutor(4) as pool:
            together = [found.to_dict()["warnings"] for found in pool.map(search, range(12))]
        assert host_state() == before
        warnings.warn("afterwards", stacklevel=1)
    assert [str(warning.message) for warning in shown] == ["afterwards"]
    assert together == alone * 6


def test_the_hosts_warnings_follow_its_own_filters_during_a_fit():
    def warn_as_the_host():
        warnings.warn("wanted", stacklevel=1)
        warnings.warn("unwanted", stacklevel=1)

    class Noisy(Ridge):
        def fit(self, X, y):
            host = threading.Thread(target=warn_as_the_host)
            host.start()
            host.join()
            warnings.warn("unwanted, from the fit", stacklevel=1)
            return super().fit(X, y)

    with warnings.catch_warnings(record=True, action="always") as shown:
        warnings.filterwarnings("ignore", "unwanted")
        search = cross_validate(Noisy(), *regression())
    assert [str(warning.message) for warning in shown] == ["wanted"] * 6
    assert search.to_dict()["warnings"] == [{"message": "UserWarning: unwanted, from the fit.", "count": 6}]
