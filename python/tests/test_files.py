"""Files as other libraries write them."""

import numpy as np
import pandas
import pyreadstat
import pytest
import scipy.io
import scipy.sparse

import heatbath

pytestmark = pytest.mark.filterwarnings("ignore::heatbath.HeatbathWarning")
COUPLING = pytest.approx(np.log(2), abs=1e-6)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
def test_a_sparse_archive(pair_rows, layout):
    for dtype in [bool, np.int64, np.float32]:
        scipy.sparse.save_npz(
            "x.npz", scipy.sparse.coo_array(pair_rows.astype(dtype)).asformat(layout)
        )
        assert heatbath.fit("x.npz", l2=0).weights[2] == COUPLING


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "i4", "u4", "i8", "f4", "f8"])
def test_matlab(pair_rows, dtype):
    rows, others = pair_rows.astype(dtype), {"title": "a pair", "settings": {"rate": 2}}
    for matrix in [rows, scipy.sparse.csc_array(rows)]:
        scipy.io.savemat("x.mat", others | {"x": matrix}, do_compression=dtype != "f8")
        assert heatbath.fit("x.mat", l2=0).weights[2] == COUPLING


@pytest.mark.parametrize("compress", [False, True])
def test_spss_has_labels_and_missing_values(pair_rows, compress):
    rows = pandas.DataFrame([*(2.0 - pair_rows), [9, np.nan]], columns=["smokes", "mood"])
    labels = {"smokes": {1: "Yes", 2: "No", 9: "Refused"}, "mood": {1: "sad", 2: "glad"}}
    pyreadstat.write_sav(
        rows,
        "x.sav",
        compress=compress,
        variable_value_labels=labels,
        missing_ranges={"smokes": [9]},
    )
    machine = heatbath.fit("x.sav", l2=0)
    assert [list(words) for words in machine.spellings.values()] == [["No", "Yes"], ["sad", "glad"]]
    assert -machine.weights[2] == COUPLING


@pytest.mark.parametrize("codec", ["snappy", "zstd"])
def test_parquet_keeps_the_order_of_categories_and_leaves_out_the_index(pair_rows, codec):
    level = pandas.Categorical.from_codes(1 - pair_rows[:, 0], ["small", "large"], ordered=True)
    day = pandas.to_datetime(["2024-03-01", "2024-03-02"])[pair_rows[:, 1]]
    frame = pandas.DataFrame(
        {"level": level, "day": day}, pandas.Index(list("xy" * 5), name="site")
    )
    frame.to_parquet("x.parquet", compression=codec, row_group_size=3)
    machine = heatbath.fit("x.parquet", l2=0)
    assert [list(words) for words in machine.spellings.values()] == [
        ["small", "large"],
        ["2024-03-01", "2024-03-02"],
    ]
    assert -machine.weights[2] == COUPLING
