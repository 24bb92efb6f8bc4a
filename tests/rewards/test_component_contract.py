"""A component's options and hooks take effect as written, or are rejected."""

import pytest
from gymnasium import spaces
from toys import task, transition

import deepcurio
from deepcurio import ConfigError, Curiosity


@pytest.mark.parametrize(
    ("term", "key"),
    [
        ("fixtures.components:ModuleWithDelayOption", "delay"),
        ("fixtures.components:ModuleWithWeightOption", "weight"),
        ({"name": "model_error", "predictor": "fixtures.components:PredictorWithNameOption"}, "name"),
    ],
)
def test_reserved_option_is_rejected(term, key):
    with pytest.raises(ConfigError, match=rf"Options defines '{key}', which is a reserved key .* Rename"):
        Curiosity(term, task())


def test_module_and_encoder_options_can_include_learner_options():
    term = {"name": "fixtures.components:ModuleWithLearnerOptions", "hidden": [3]}
    encoder = {"name": "fixtures.components:EncoderWithLearnerOptions", "learning_rate": 0.5}
    config = deepcurio.load_config(
        {"env": {"id": "CartPole-v1"}, "steps": 1, "curiosity": term, "controller": {"encoder": encoder}}
    )
    assert (config.curiosity[0].hidden, config.controller.encoder.learning_rate) == ((3,), 0.5)


def test_predictor_begin_is_called():
    term = {"name": "absolute_error", "scale": "none", "weight": 1}
    curiosity = Curiosity(
        term | {"predictor": "fixtures.components:EpisodeStepCounter"}, task(spaces.Discrete(2))
    )
    rewards = [curiosity.observe(transition()).reward.item() for _ in range(2)]
    curiosity.begin()
    assert [*rewards, curiosity.observe(transition()).reward.item()] == [1, 2, 1]
