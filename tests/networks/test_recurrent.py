import pytest
import torch
from torch.func import vmap
from toys import task

from deepcurio.networks.heads import NetworkOptions
from deepcurio.networks.recurrent import Recurrent
from deepcurio.networks.scan import scan
from deepcurio.transition import NO_ACTION


def test_scan_by_hand():
    keep, add = torch.tensor([9.0, 2, 3]), torch.tensor([1.0, 10, 100])
    assert scan(keep, add).tolist() == [1, 12, 136]
    assert scan(keep, add, backward=True).tolist() == [1891, 210, 100]
    assert vmap(scan, (None, 0))(keep, torch.stack([add, -add])).tolist() == [[1, 12, 136], [-1, -12, -136]]


@pytest.mark.parametrize("backward", [False, True])
def test_the_gradient_of_a_scan_is_that_of_finite_differences(backward):
    keep, add = torch.randn(2, 5, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    assert torch.autograd.gradcheck(scan, (keep.requires_grad_(), add.requires_grad_(), backward))


@torch.no_grad()
def test_a_rollout_at_once_is_its_steps_one_by_one_and_an_episode_starts_blank():
    torch.manual_seed(0)
    network = Recurrent(task(), 3, 4, NetworkOptions(hidden=[8, 8], zero_output=False))
    obs, last_action, carry = torch.randint(2, (5, 2)), torch.randint(2, (5, 2)), torch.randn(2, 4)
    last_action[2, 0] = NO_ACTION
    (whole, last), other = (network(obs.flatten(), last_action, first) for first in (carry, -carry))
    for time, expected in enumerate(whole.view(5, 2, 3)):
        outputs, carry = network(obs[time], last_action[time, None], carry)
        torch.testing.assert_close(outputs, expected)
    torch.testing.assert_close(carry, last)
    assert (whole == other[0]).all(-1).view(5, 2).T.tolist() == [[0, 0, 1, 1, 1], [0] * 5]
