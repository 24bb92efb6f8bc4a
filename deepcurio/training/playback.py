"""The agents of a saved run, brought back to act and predict."""

import logging
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pandas as pd
import torch
from PIL import Image

from deepcurio.agents.interface import Arrays, Turn
from deepcurio.agents.machine import built_agents, default_dtype
from deepcurio.agents.single_seed import Agent
from deepcurio.agents.tabular_adapter import TabularAdapter
from deepcurio.analysis.evaluation_policy import describe_evaluation_policy
from deepcurio.analysis.run import Run
from deepcurio.environments.domain import Domain
from deepcurio.environments.generators import own_generators
from deepcurio.environments.wrapper_statistics import of_seed, saved_statistics
from deepcurio.environments.wrapping import rendered_frame
from deepcurio.errors import ConfigError, suggest
from deepcurio.rewards.appraisal import Appraisal
from deepcurio.rewards.curiosity import Curiosity
from deepcurio.rewards.per_copy import load_shared, per_copy_names
from deepcurio.schedule import Ramp
from deepcurio.seeding import derive
from deepcurio.settings.config_file import load_config
from deepcurio.storage.files import replacing
from deepcurio.training.evaluation import Evaluator, leaves_circles, longest_episode
from deepcurio.training.given_steps import given_steps
from deepcurio.training.policy import Policy
from deepcurio.transition import Transition

VIDEO_SIDE = 400
MOST_SCORED, SCORED_NUMBERS = 4096, 2**22
"""A user's steps are scored in pieces of at most so many, with at most so many numbers in `obs`."""


class Playback:
    def __init__(self, run: Run, rendering: bool) -> None:
        self.run = run
        here = ["device=auto", "execution=eager", "threads=1"]
        self.config = load_config(run.config, here if run.config["agent"] == "neural" else ())
        self.domain = Domain(self.config.env, rendering=rendering)

    def make_env(self, seed: int | None, key: int | None = None) -> gymnasium.Env:
        statistics = of_seed(saved_statistics(self.run.path), self._seed(seed))
        return self.domain.for_evaluation.make_trained(statistics, key)

    def policy(self, seed: int | None) -> Policy:
        seed = self._seed(seed)
        if self.config.agent == "neural":
            agent = self._agent(seed)
            choose, carry_size = partial(self._agents_choice, agent), agent.controller.carry_size
        else:
            tables = TabularAdapter(self.config.model_copy(update={"seeds": (seed,)}), self.domain.task)
            tables.load({name: x[None].numpy() for name, x in self._weights(seed).items()})
            choose, carry_size = partial(_select_tabular_actions, tables), 0
        no_circles = leaves_circles(self.config, self.domain)
        return Policy(
            choose,
            self.domain.task,
            carry_size,
            self._first_action(),
            no_circles,
            derive(seed, "playback/ties"),
        )

    def predictor(self, seed: int | None, label: str | None) -> Any:
        self._check_curious()
        curiosity = self._agent(self._seed(seed)).curiosity
        labels = curiosity.roles.labels
        if label is not None and label not in labels:
            raise ConfigError("label", f"there is no term {label!r}. {suggest(label, labels)}")
        return curiosity.source_of(labels.index(label) if label else 0).predictor

    def score(self, seed: int | None, next_action: Any, **fields: Any) -> pd.DataFrame:
        self._check_curious()
        seed, task = self._seed(seed), self.domain.task
        agent, build = self._agent(seed), partial(Curiosity, self.config.curiosity, seed=seed)
        with torch.no_grad(), default_dtype(self.config):
            following = fields["action"] if next_action is None else next_action
            steps = given_steps(task, self._first_action(), **fields, next_action=following)
            curiosity = build(replace(task, copies=1))
            load_shared(curiosity, agent.curiosity.state_dict(), per_copy_names(build, task))
            appraisal, size, tables = Appraisal(curiosity), SCORED_NUMBERS // steps.obs[0].numel(), []
            for fields_of_piece in zip(
                *(x.split(min(max(size, 1), MOST_SCORED)) for x in steps), strict=True
            ):
                piece = Transition(*fields_of_piece)
                if next_action is None:
                    piece = piece._replace(next_action=agent.controller.evaluate(piece.next_obs).argmax(-1))
                tables.append(pd.DataFrame({name: x.numpy() for name, x in appraisal(piece).items()}))
        return pd.concat(tables, ignore_index=True)

    def evaluate(self, episodes: int, max_steps: int | None) -> pd.DataFrame:
        limit = [] if max_steps is None else [f"evaluation.max_steps={max_steps}"]
        config = load_config(self.config, [f"evaluation.episodes={episodes}", *limit])
        if not episodes:
            raise ConfigError("--episodes", "it is 0, so there is nothing to evaluate. Give 1 to 1000.")
        with (
            closing(Evaluator(config, self.domain)) as evaluator,
            built_agents(config, self.domain.task, "playback") as built,
        ):
            built[1].load(self._read_state())
            returns, lengths, cut = evaluator.run(
                built[1].greedy, built[1].carry_size, "playback", saved_statistics(self.run.path)
            )
        if cut.any():
            logging.getLogger("deepcurio").warning(
                f"{cut.sum()} of {cut.size} episodes were cut at {evaluator.max_steps:,} steps (--max-steps)."
            )
        columns = {
            "seed": np.repeat(config.seeds, episodes),
            "return": returns.ravel(),
            "length": lengths.ravel(),
        }
        policy = describe_evaluation_policy(self.run.config, self.domain.continuing)
        return pd.DataFrame(columns).rename_axis(columns=policy)

    def record(self, seed: int | None, max_steps: int | None) -> Path:
        seed = self._seed(seed)
        frames = self._frames(seed, max_steps or longest_episode(self.config, self.domain))
        path = self.run.path / f"seed_{seed}.gif"
        milliseconds = max(20, 1000 // self.domain.metadata.get("render_fps", 15))
        with closing(frames), replacing(path) as file:
            next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=milliseconds, loop=0)
        return path

    def _agents_choice(self, agent: Agent, turn: Turn) -> tuple[np.ndarray, np.ndarray]:
        obs, last_action, carry, barred, ties = map(torch.from_numpy, turn)
        with torch.no_grad(), default_dtype(self.config):
            chosen = agent.greedy(obs, last_action, carry.to(torch.get_default_dtype()), barred, ties)
        return chosen["action"].numpy(), chosen.get("carry", carry).numpy()

    def _frames(self, seed: int, steps: int) -> Generator[Image.Image]:
        policy, ended, key = self.policy(seed), False, derive(seed, "playback", size=4)
        with own_generators(key), self.make_env(seed, key) as env:
            (obs, _), reward = env.reset(seed=key), 0.0
            for _ in range(steps + 1):
                frame = Image.fromarray(rendered_frame(env))
                side = max(frame.size)
                factor = VIDEO_SIDE // side or VIDEO_SIDE / side
                size = round(frame.width * factor), round(frame.height * factor)
                yield frame.resize(size, Image.Resampling.NEAREST if factor >= 1 else Image.Resampling.BOX)
                if ended:
                    return
                obs, reward, terminated, truncated, _ = env.step(policy(obs, reward))  # type: ignore[assignment]
                ended = terminated or truncated

    def _check_curious(self) -> None:
        if self.config.agent == "tabular" or not self.config.curiosity:
            raise ConfigError(
                str(self.run.path), "this run has no neural predictor. Tables are in `weights`."
            )

    def _first_action(self) -> int:
        with self.domain.make_trained({}) as env:
            actions: Any = env.action_space
        return int(actions.start)

    def _seed(self, seed: int | None) -> int:
        seeds = self.config.seeds
        if seed is None:
            return next((each for each in seeds if str(each) not in self.run.info["failed_seeds"]), seeds[0])
        if seed not in seeds:
            raise ConfigError("--seed", f"this run has no seed {seed}. Choose from {list(seeds)!s:.80}.")
        return seed

    def _read_state(self) -> Arrays:
        """The saved weights, and the step counters on which ε and scheduled term weights depend."""
        terms = enumerate(self.config.curiosity)
        counters = [
            f"curiosity.terms.{index}.clock" for index, term in terms if isinstance(term.weight, Ramp)
        ]
        steps = np.full(len(self.config.seeds), self.run.info["checkpoint_step"])
        return self.run.weights | dict.fromkeys(["controller.steps", *counters], steps)

    def _weights(self, seed: int) -> dict[str, torch.Tensor]:
        row = self.config.seeds.index(seed)
        return {name: torch.as_tensor(weight[row]) for name, weight in self._read_state().items()}

    def _agent(self, seed: int) -> Agent:
        assert self.config.agent == "neural"
        with default_dtype(self.config):
            agent = Agent(self.config, self.domain.task, seed)
        if strays := agent.load_state_dict(self._weights(seed), strict=False).unexpected_keys:
            raise ConfigError(
                strays[0], "the run saved this, but its code no longer has it. Restore the code."
            )
        return agent.requires_grad_(False)


def _select_tabular_actions(tables: TabularAdapter, turn: Turn) -> tuple[np.ndarray, np.ndarray]:
    """`tables` has one seed, and `turn` has no seed axis."""
    actions, _ = tables.greedy(Turn(*(field[None] for field in turn)))
    return actions[0], turn.carry
