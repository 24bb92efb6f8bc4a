"""PQN keeps the promises that DQN keeps: of every part, of seeds, of resuming, and on both paths."""

import signal

import numpy as np
import pytest
from toys import Tripwire, every_part

import deepcurio
from deepcurio import ConfigError

CONTROLLER = {"name": "pqn", "hidden": [8], "recurrent": 4, "rollout": 5, "minibatches": 2}
CONTROLLER |= {"temperature": 0.1, "epsilon": 0.2, "action_gap": 0.5}
CONTROLLER |= {"learning_rate": {"start": 0.01, "end": 0.001, "steps": 90}}
BASE = {
    "env": {"id": "CartPole-v1", "copies": 4, "time_limit": 12},
    "steps": 120,
    "seeds": [4, 9],
    "precision": "float64",
    "curiosity": {"name": "learning_progress", "mode": "change", "predictor": {"hidden": [8]}},
    "controller": CONTROLLER,
    "checkpoint_every": 28,
    "evaluation": {"episodes": 0},
    "log": {"trace": True, "every": 24},
}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return deepcurio.train(BASE, tmp_path_factory.mktemp("unbroken"), progress=False)


def test_a_run_stopped_within_a_rollout_and_then_extended_is_the_run_that_never_stopped(tmp_path):
    def train(steps):
        config = BASE | {"steps": steps, "env": BASE["env"] | {"wrappers": "toys:Tripwire"}}
        return deepcurio.train(config, tmp_path, progress=False)

    whole = deepcurio.train(BASE, tmp_path / "whole", ["env.wrappers=toys:Tripwire"], progress=False)
    tmp_path /= "broken"
    Tripwire.arm(2 * 50, signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        train(88)
    train(88)
    resumed = train(120)
    assert [each["step"] % 20 for each in resumed.info["resumes"]] == [12, 8]
    np.testing.assert_equal((resumed.weights, resumed.trace), (whole.weights, whole.trace))


def test_a_seed_acts_the_same_alone_with_a_watcher_and_evaluation(train, unbroken):
    terms = [BASE["curiosity"], {"name": "td_error", "weight": 0}]
    alone = train(BASE | {"curiosity": terms}, "seeds=[9]", "evaluation={every: 28, episodes: 2}")
    np.testing.assert_array_equal(alone.trace["action"][0], unbroken.trace["action"][1])
    np.testing.assert_allclose(
        alone.trace["controller/q_mean"][0], unbroken.trace["controller/q_mean"][1], atol=1e-12
    )
    assert (unbroken.trace["action"][0] != unbroken.trace["action"][1]).any()


def test_a_new_run_takes_the_network_and_refuses_the_rollout(train, unbroken):
    new = train(BASE, "steps=4", f"init_from={unbroken.path}", "execution=eager")
    np.testing.assert_equal(
        new.weights,
        unbroken.weights | {k: x for k, x in new.weights.items() if ".network." not in k or "curiosity" in k},
    )
    with pytest.raises(ConfigError, match="replay needs two neural runs that keep one"):
        train(BASE, f"init_from={{run: {unbroken.path}, parts: [replay]}}", "execution=eager")


def network(recurrent):
    """One value with a memory, and two without."""
    return f"controller.recurrent={recurrent}", f"controller.one_value={bool(recurrent)}"


@pytest.mark.thorough
@pytest.mark.parametrize("recurrent", [0, 4])
@pytest.mark.parametrize(
    "env",
    [{"id": "toys:Corridor-v0"}, {"id": "toys:Cue-v0"}, {"id": "CartPole-v1", "frame_stack": 2}],
    ids=str,
)
def test_every_part_runs_on_rollouts(train, env, recurrent):
    config = BASE | {"env": env | {"copies": 2}, "curiosity": every_part(), "steps": 10, "precision": "auto"}
    run = train(config, *network(recurrent), "controller.epochs=1", "execution=eager")
    assert run.info["status"] == "finished"
    assert run.metrics["loss/q"].gt(0).all()
    assert run.metrics.filter(like="predictor_loss").notna().all(axis=None)


@pytest.mark.compiled
@pytest.mark.parametrize("recurrent", [0, 4])
def test_compiled_on_the_device_is_eager_on_the_host(train, warnings_logged, recurrent):
    settings = *network(recurrent), "evaluation.episodes=2"
    device, host = (train(BASE, *settings, f"execution={how}") for how in ("compiled", "eager"))
    assert (device.info["loop"], host.info["loop"], warnings_logged) == ("device", "host", [])
    assert device.evaluations.equals(host.evaluations)
    for name, expected in (host.weights | host.trace).items():
        np.testing.assert_allclose((device.weights | device.trace)[name], expected, atol=1e-7, err_msg=name)
