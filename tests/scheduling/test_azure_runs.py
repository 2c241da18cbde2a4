import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster
from sklearn.linear_model import Ridge

from daskeval import cross_validate, evaluate
from daskeval.storage import write_bytes


def test_azure_gives_the_local_bits_on_a_cluster_and_in_a_search(tmp_path, azure):
    random = np.random.default_rng(0)
    tables = {
        "preds": pa.table({"id": np.arange(500), "s": random.random(500)}),
        "labels": pa.table({"id": random.permutation(500), "y": random.integers(2, size=500)}),
    }
    for name, table in tables.items():
        pq.write_table(table, tmp_path / f"{name}.parquet")
        write_bytes(f"{azure}/{name}.parquet", (tmp_path / f"{name}.parquet").read_bytes())

    def results(root, **where):
        given = f"{root}/preds.parquet"
        options = {"join": f"{root}/labels.parquet", "on": "id", "label": "y", **where}
        evaluation = evaluate(given, score="s", exact=True, intervals=True, **options)
        return evaluation.to_dict()["metrics"], cross_validate(Ridge(), given, **options).best_score

    expected = results(tmp_path, workers=1)
    assert results(azure, workers=1) == expected
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster),
    ):
        assert results(azure) == expected
