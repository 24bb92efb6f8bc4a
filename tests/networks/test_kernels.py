"""Compiled code that is called directly, with buffers that it keeps."""

import ast

import pytest
import torch

from deepcurio.stacking.cpu_kernels import Program
from deepcurio.stacking.graphs import Recording
from deepcurio.stacking.hoisting import hoisted

WRITTEN = """
def call(self, args):
    arg0, arg1 = args
    args.clear()
    buf0 = empty_strided_cpu((2,), (1,), torch.float32)
    torch.mul(arg0, two, out=reinterpret_tensor(buf0, (2,), (1,), 0))
    buf1 = empty_strided_cpu((2,), (1,), torch.float32)
    buf2 = buf1; del buf1
    torch.add(buf0, arg0.flip(0), out=buf2)
    del buf0
    buf3 = empty_strided_cpu((2,), (1,), torch.float32)
    torch.neg(arg0, out=buf3)
    buf4 = torch.ops.aten.view.default(buf3, (1, 2))
    return (buf2, arg0, buf4)
"""


def test_kept_buffers_overwrite_neither_the_state_that_is_read_nor_an_earlier_result():
    made = []

    def empty(shape, strides, dtype):
        made.append(shape)
        return torch.empty_strided(shape, strides, dtype=dtype)

    given = {"two": torch.tensor(2.0), "empty_strided_cpu": empty, "reinterpret_tensor": torch.as_strided}
    call = Program(*hoisted(ast.parse(WRITTEN).body[0], 2, ["two"]), [], "", given).load()
    state, lagging, results = torch.tensor([1.0, 0.0]), [], []
    for _ in range(4):
        state, before, result = call(state, None)
        lagging.append(before)
        results.append(result[0])
    assert state.tolist() == [41, 40]
    assert (
        torch.stack(lagging).tolist()
        == (-torch.stack(results)).tolist()
        == [[1, 0], [2, 1], [5, 4], [14, 13]]
    )
    assert len(made) == 2 + 2


@pytest.mark.compiled
def test_a_copy_of_the_state_stays_as_it_is_while_other_kernels_go_on():
    def step(state, args):
        state[0].copy_(state[0] @ torch.tensor([[1.0, 1.0], [0.0, 1.0]]) + args[0])
        return {"sum": state[0].sum()}

    def refresh(state, args):
        state[1].copy_(state[0])
        return {}

    state, one = [torch.zeros(1, 2), torch.zeros(1, 2)], torch.ones(())
    stepping, refreshing = Recording(step, state, [one]).compile(), Recording(refresh, state, []).compile()
    sums = [stepping(one)["sum"]]
    refreshing()
    sums += [stepping(one)["sum"] for _ in range(3)]
    assert [x.item() for x in sums] == [2, 5, 9, 14]
    assert [x.tolist() for x in state] == [[[4, 10]], [[1, 1]]]
    assert Recording(lambda state, args: {}, state, []).compile()() == {}
