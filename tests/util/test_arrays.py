import numpy as np
import pytest

from pan_profiler._util.arrays import load_arrays, save_arrays


@pytest.mark.parametrize("dtype", ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f8"])
def test_an_array_of_any_plain_type_is_read_as_it_was_saved(tmp_path, dtype):
    array = np.arange(6).reshape(2, 3).T.astype(dtype)
    save_arrays({"a": array, "empty": array[:0]}, tmp_path / "f")
    loaded = load_arrays(tmp_path / "f")
    np.testing.assert_array_equal(loaded["a"], array, strict=True)
    assert loaded["empty"].shape == (0, 2)
