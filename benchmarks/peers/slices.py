"""SliceLine's search, on the first rows only: `python -m benchmarks.peers.slices FOLDER ROWS COLUMNS`."""

import json
import sys

import numpy as np
import pyarrow.dataset as ds
from sliceline.slicefinder import Slicefinder

BINS = 10  # it takes categories only


def main(folder: str, rows: str, columns: str) -> None:
    frame = ds.dataset(folder).head(int(rows)).to_pandas()
    loss = -np.log(np.where(frame.label, frame.score, 1 - frame.score).astype(float))
    names = columns.split(",")
    codes = []
    for name in names:
        if frame[name].dtype.kind in "if":
            codes.append(np.searchsorted(np.quantile(frame[name], np.arange(1, BINS) / BINS), frame[name]))
        else:
            codes.append(frame[name].factorize()[0])
    finder = Slicefinder(alpha=0.95, k=10, max_l=2, min_sup=100, verbose=False).fit(np.column_stack(codes), loss)
    used = [name for name, value in zip(names, finder.top_slices_[0], strict=True) if value is not None]
    print(json.dumps({"answers": {f"first slice has {name}": 1 for name in used}}))


if __name__ == "__main__":
    main(*sys.argv[1:])
