import torch

from deepcurio.stacking import rewrites
from deepcurio.stacking.graphs import Recording


def test_a_repeated_operation_is_done_once_unless_its_input_or_its_result_changes():
    def function(state, args):
        (weight,), (x,) = state, args
        before, again = (weight * x).sin(), (weight * x).sin()
        weight[0].add_(1)
        scratch, zeros = torch.zeros(2), torch.zeros(2)
        scratch.add_(5)
        return {"twice": before + again, "after": (weight * x).sin(), "sum": scratch + zeros}

    recording, x = Recording(function, [torch.ones(2)], [torch.ones(2)]), torch.tensor([1.0, 2.0])
    assert len(recording.module.graph.find_nodes(op="call_function", target=torch.ops.aten.sin.default)) == 2
    torch.testing.assert_close(
        tuple(recording(x).values()), (2 * x.sin(), torch.tensor([2.0, 2.0]).sin(), torch.full((2,), 5.0))
    )


def test_graphs_that_differ_in_a_rate_become_one_graph_that_keeps_both_results():
    def rewritten(rate):
        def one_seed(weights, count):
            return weights / (rate * count.sqrt())

        state = [torch.ones(2, 8), torch.zeros(1), torch.tensor([4.0, 16.0])]
        module = Recording(lambda s, _: {"y": torch.func.vmap(one_seed)(s[0], s[2])}, state, []).module
        rewrites.store_before_broadcast(module.graph)
        numbers = torch.tensor(rewrites.take_numbers_as_input(module.graph))
        assert rewrites.drop_unused_inputs(module.graph, 3) == [True, False, True]
        module.recompile()
        return module.code, module.forward(state[0], state[2], numbers)[0][:, 0].tolist()

    (code, slow), (other_code, quick) = rewritten(0.25), rewritten(0.5)
    assert (slow, quick) == ([2, 1], [1, 0.5])
    assert code == other_code
    assert code.count("force_stride_order.default(") == 1
