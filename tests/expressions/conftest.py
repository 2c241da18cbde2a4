from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

LOG = pa.table(
    {
        "row": [0, 1, 2, 3, 4],
        "n": pa.array([2_000_000_000, 7, -7, None, 0], pa.int32()),
        "p": [0.7, 0.25, None, 1.0, 0.0],
        "id": [2**60 + 1, 2**60 + 2, 2**60 + 3, 5, 6],
        "country": ["US", "GB", None, "Trinidad and Tobago", "US"],
        "guess": ["US", "US", "GB", None, "GB"],
        "agent": ["ios/17", "ios/18", "android/15", None, "web"],
        "zip": ["007", "7", "70", None, "007"],
        "bot": [True, False, None, False, True],
        "ts": [datetime(2027, 1, 31), datetime(2027, 1, 31, 12), datetime(2027, 2, 1), None, datetime(2026, 12, 31)],
        "my col": [1, 2, 3, 4, 5],
    }
)


@pytest.fixture(scope="session")
def forms(tmp_path_factory):
    """The same rows in memory, as categories, and in each kind of file."""
    folder = tmp_path_factory.mktemp("forms")
    frame = LOG.to_pandas()
    pq.write_table(LOG, folder / "a.parquet", row_group_size=2)
    frame.to_csv(folder / "a.csv", index=False)
    frame.to_json(folder / "a.jsonl", orient="records", lines=True, date_format="iso")
    categories = frame.astype({"country": "category", "agent": "category"})
    return [LOG, categories, *sorted(folder.iterdir())]
