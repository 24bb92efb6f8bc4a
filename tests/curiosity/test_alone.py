"""`Curiosity` in a loop of the user's own."""

import pytest
import torch
from gymnasium import spaces
from toys import every_part, task, transition

from deepcurio import ConfigError, Curiosity
from deepcurio.transition import Transition

TABLE = {"name": "reward", "hidden": [], "bias": False, "optimiser": "sgd", "learning_rate": 0.5}


def test_it_pays_the_weighted_error_and_only_learn_trains():
    terms = [{"name": "td_error", "weight": 3, "scale": "none", "predictor": TABLE}, "constant"]
    curiosity, step = Curiosity(terms, task()), transition(reward=[4.0])
    first = curiosity.observe(step)
    rewards = [first.reward, curiosity.score(step, first.notes), curiosity.observe(step).reward]
    assert curiosity.learn(step)["curiosity/td_error/predictor_loss"] == 4**2 / 2
    rewards.append(curiosity.score(step, first.notes))
    assert torch.cat(rewards).tolist() == pytest.approx([12.1, 12.1, 12.1, 6.1])


@pytest.mark.parametrize("center", [False, True])
def test_it_pays_what_the_agent_logs(train, center):
    term = {"name": "rnd", "weight": 0.5, "center": center, "predictor": {"learn_from": "stream"}}
    config = {"env": {"id": "toys:Counter-v0", "copies": 1}, "steps": 6, "seeds": [7], "curiosity": term}
    trace = train(config, "execution=eager", "log.trace=true", "evaluation.episodes=0").trace
    curiosity = Curiosity(term, task(spaces.Box(0, float("inf"), (1,))), seed=7)
    paid = [curiosity.observe(transition(obs=[[at + 0.0]], next_obs=[[at + 1.0]])).reward for at in range(6)]
    assert torch.cat(paid).tolist() == pytest.approx(0.5 * trace["curiosity/rnd/scaled"].ravel(), rel=1e-4)


def steps(count):
    obs = torch.randn(count + 1, 2, 3, generator=torch.Generator().manual_seed(0))
    return [transition(2, obs=obs[at], next_obs=obs[at + 1], action=[0, 1]) for at in range(count)]


def paid(curiosity, step):
    reward = curiosity.observe(step).reward
    curiosity.learn(step)
    return reward


def test_every_part_goes_on_exactly_from_its_state_dict_and_follows_its_device():
    first, second = (
        Curiosity(every_part(), task(spaces.Box(-1, 1, (3,)), copies=2), seed) for seed in (0, 1)
    )
    *earlier, last = steps(3)
    for step in earlier:
        paid(first, step)
    second.load_state_dict(first.state_dict())
    assert torch.equal(paid(first, last), paid(second, last))
    # The meta device stands in for a GPU: it refuses to mix with tensors from elsewhere.
    assert paid(first.to("meta"), Transition(*(field.to("meta") for field in last))).is_meta


def test_a_bad_term_is_named():
    with pytest.raises(ConfigError, match=r"curiosity\.wieght: unknown key"):
        Curiosity({"name": "rnd", "wieght": 1}, task())


def test_one_step_cannot_be_shuffled():
    curiosity = Curiosity({"name": "constant", "shuffle": True}, task())
    with pytest.raises(ConfigError, match="no other to swap with"):
        _ = curiosity.observe(transition()).reward
