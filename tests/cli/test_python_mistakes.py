import numpy as np
import pandas as pd
import pytest

import daskeval

ROWS = {"y": [0, 1, 1], "p": [0.2, 0.9, 0.6]}


@pytest.mark.parametrize("array", [np.array, pd.Series])
def test_values_in_place_of_a_name_are_shown_the_way(array):
    with pytest.raises(daskeval.InputError, match="For arrays, write"):
        daskeval.evaluate(ROWS, label=array(ROWS["y"]), score=array(ROWS["p"]))


def test_a_slice_without_its_column_is_refused():
    with pytest.raises(daskeval.InputError, match="dict of column and value"):
        daskeval.evaluate(ROWS, label="y", score="p").get("recall", slice="DE")
