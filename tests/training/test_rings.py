import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from deepcurio.storage.rings import Ring, _runs, read_ring, write_ring


@given(st.integers(1, 9), st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), min_size=1, max_size=6))
def test_a_file_that_is_updated_in_place_holds_the_whole_ring(tmp_path_factory, length, growths):
    path, rows, known = tmp_path_factory.mktemp("ring") / "file", torch.zeros(2, length, 3), None
    for growth in growths:
        before = np.zeros(2, int) if known is None else known
        for lane, count in enumerate(growth):
            for row in range(max(0, before[lane] - 1), before[lane] + count):  # The last row changes again.
                rows[lane, row % length] += 1 + torch.arange(3)
        write_ring(path, Ring(rows, before + growth, unsettled=1), known)
        known = before + growth
        read_ring(path, copy := Ring(torch.zeros_like(rows), known))
        assert torch.equal(copy.rows, rows)


def test_only_new_rows_are_written():
    ring = Ring(torch.zeros(1, 1000, 2), np.array([2003]), unsettled=1)
    assert [(offset, len(rows)) for offset, rows in _runs(ring, np.array([1998]))] == [(997 * 8, 3), (0, 3)]
