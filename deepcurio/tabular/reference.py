"""Textbook learners on a known MDP, to check the others against. Sutton and Barto 2018."""

from bisect import bisect
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

type StepSize = Callable[[float], float]
"""From the number of visits so far, this one included, to α."""


class MDP(NamedTuple):
    transitions: np.ndarray
    """P(s′ | s, a), as `[states, actions, states]`."""
    rewards: np.ndarray
    """Of each (s, a, s′)."""
    terminal: np.ndarray
    start: np.ndarray
    """The chance of each state at an episode's start."""
    gamma: float


def toy_text_mdp(env: Any, gamma: float) -> MDP:
    """The tables of FrozenLake, Taxi or CliffWalking."""
    table, states = env.unwrapped.P, env.observation_space.n
    transitions, paid = np.zeros((2, states, env.action_space.n, states))
    terminal = np.zeros(states, bool)
    for state, action in np.ndindex(transitions.shape[:2]):
        for chance, following, reward, ends in table[state][action]:
            transitions[state, action, following] += chance
            paid[state, action, following] += chance * reward
            terminal[following] |= ends
    rewards = np.divide(paid, transitions, out=np.zeros_like(paid), where=transitions > 0)
    return MDP(transitions, rewards, terminal, env.unwrapped.initial_state_distrib, gamma)


def shaped(mdp: MDP, potential: np.ndarray) -> MDP:
    """With F = γ·Φ(s′) − Φ(s) added to the rewards, and Φ = 0 at termination."""
    potential = np.where(mdp.terminal, 0, potential)
    return mdp._replace(rewards=mdp.rewards + mdp.gamma * potential - potential[:, None, None])


def value_iteration(mdp: MDP, tolerance: float = 1e-12, most_sweeps: int = 10**6) -> np.ndarray:
    """Q*, as `[states, actions]`. Siddique et al. 2017, Eq. 7."""
    q, rewards = np.zeros(mdp.transitions.shape[:2]), (mdp.transitions * mdp.rewards).sum(-1)
    for _ in range(most_sweeps):
        before, q = q, ~mdp.terminal[:, None] * (rewards + mdp.gamma * mdp.transitions @ q.max(-1))
        if np.abs(q - before).max() <= tolerance * max(1, np.abs(q).max()):
            return q
    raise ValueError(f"the values still move after {most_sweeps:,} sweeps. Lower gamma.")


def policy_value(mdp: MDP, policy: np.ndarray) -> np.ndarray:
    """V of a policy `[states, actions]`, from its linear equations."""
    moves = ~mdp.terminal[:, None, None] * policy[..., None] * mdp.transitions
    return np.linalg.solve(np.eye(len(policy)) - mdp.gamma * moves.sum(1), (moves * mdp.rewards).sum((1, 2)))


def q_learning(mdp: MDP, steps: int, step_size: StepSize, epsilon: float = 1.0, seed: int = 0) -> np.ndarray:
    q, visits = np.zeros((2, *mdp.transitions.shape[:2]))

    def chances(state: int) -> np.ndarray:
        best = q[state] == q[state].max()
        return epsilon / len(best) + (1 - epsilon) * best / best.sum()

    for state, action, reward, following in islice(_experience(mdp, chances, seed), steps):
        visits[state, action] += 1
        delta = reward + mdp.gamma * q[following].max() - q[state, action]
        q[state, action] += step_size(visits[state, action]) * delta
    return q


def td_lambda(
    mdp: MDP, policy: np.ndarray, steps: int, step_size: StepSize, decay: float, seed: int = 0
) -> np.ndarray:
    """V of a policy, with accumulating traces. `decay` is λ."""
    v, trace, visits, alphas = np.zeros((4, len(policy)))
    for state, _, reward, following in islice(_experience(mdp, policy.__getitem__, seed), steps):
        visits[state] += 1
        trace[state] += 1
        alphas[state] = step_size(visits[state])
        v += alphas * (reward + mdp.gamma * v[following] - v[state]) * trace
        trace *= 0 if mdp.terminal[following] else mdp.gamma * decay
    return v


def actor_critic(
    mdp: MDP, steps: int, actor_rate: float, critic_rate: float, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """One-step actor-critic with a softmax policy. Returns the policy and the critic's V."""
    preferences, v = np.zeros(mdp.transitions.shape[:2]), np.zeros(len(mdp.terminal))
    policy = softmax(preferences, -1)
    for state, action, reward, following in islice(_experience(mdp, policy.__getitem__, seed), steps):
        delta = reward + mdp.gamma * v[following] - v[state]
        v[state] += critic_rate * delta
        preferences[state] -= actor_rate * delta * policy[state]
        preferences[state, action] += actor_rate * delta
        policy[state] = softmax(preferences[state])
    return policy, v


def _experience(
    mdp: MDP, chances: Callable[[int], np.ndarray], seed: int
) -> Iterator[tuple[int, int, float, int]]:
    """(s, a, r, s′) for ever. No step begins in a terminal state, so its values stay 0."""
    rng = np.random.default_rng(seed)

    def drawn(weights: np.ndarray) -> int:
        edges = weights.cumsum()
        return bisect(edges, rng.random() * edges[-1])

    while True:
        state = drawn(mdp.start * ~mdp.terminal)
        while not mdp.terminal[state]:
            action = drawn(chances(state))
            following = drawn(mdp.transitions[state, action])
            yield state, action, mdp.rewards[state, action, following], following
            state = following
