"""A peer: DQN as one JAX program on gymnax's CartPole, with `vmap` over seeds and one `scan` over time.

python benchmarks/jax_dqn.py CONFIG.json        prints the seconds of training, and the late return
"""

import json
import sys
import time
from itertools import pairwise
from pathlib import Path

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import optax

work = json.loads(Path(sys.argv[1]).read_text())
options, copies = work["controller"], work["env"]["copies"]
assert options["train_every"] == copies, "one update for each step of all copies"
env, physics = gymnax.make("CartPole-v1")
optimiser = optax.flatten(
    optax.chain(optax.clip_by_global_norm(options["max_grad_norm"]), optax.adam(options["learning_rate"]))
)
compute, ring = jnp.dtype(work["precision"]), options["replay_size"] // copies


def values(layers, x):
    for at, (weight, bias) in enumerate(layers):
        kind = compute if 0 < at < len(layers) - 1 else jnp.float32  # As ours: only between hidden layers.
        x = jnp.dot(x.astype(kind), weight.astype(kind), preferred_element_type=jnp.float32) + bias
        x = jax.nn.relu(x) if at < len(layers) - 1 else x
    return x


def loss(layers, target, rows):
    obs, following, (action, reward, ended) = rows[:, :4], rows[:, 4:8], rows[:, 8:].T
    goal = reward + options["gamma"] * (1 - ended) * values(target, following).max(-1)
    taken = (values(layers, obs) * jax.nn.one_hot(action.astype(int), 2)).sum(-1)
    return optax.huber_loss(taken, goal).mean()


def step(carry, inputs):
    (layers, target, moments, replay, obs, state), (tick, key, draws) = carry, inputs
    steps, ramp = (tick + 1) * copies, options["epsilon"]
    epsilon = ramp["start"] + (ramp["end"] - ramp["start"]) * jnp.minimum(steps / ramp["steps"], 1)
    explore, which, picks = jnp.split(draws, [copies, 2 * copies])
    action = jnp.where(explore < epsilon, (2 * which).astype(int), values(layers, obs).argmax(-1))
    stepped = jax.vmap(env.step, (0, 0, 0, None))(jax.random.split(key, copies), state, action, physics)
    following, state, reward, terminated, truncated, info = stepped
    stored = jnp.column_stack([obs, info["final_observation"], action, reward, terminated])
    replay = replay.at[tick % ring].set(stored)
    rows = replay.reshape(ring * copies, -1)[(picks * jnp.minimum(steps, ring * copies)).astype(int)]

    def learn():
        changes, after = optimiser.update(jax.grad(loss)(layers, target, rows), moments)
        return optax.apply_updates(layers, changes), after

    layers, moments = jax.lax.cond(steps > options["warmup"], learn, lambda: (layers, moments))
    target = jax.lax.cond(steps % options["target_every"] < copies, lambda: layers, lambda: target)
    return (layers, target, moments, replay, following, state), terminated | truncated


def train(key):
    ticks, sizes = work["steps"] // copies, [4, *options["hidden"], 2]
    resets, stepping, drawing, *keys = jax.random.split(key, 2 + len(sizes))
    draws = [
        jax.random.uniform(k, (m + 1, n), minval=-1) / m**0.5
        for k, (m, n) in zip(keys, pairwise(sizes), strict=True)
    ]
    layers = [(each[:-1], each[-1]) for each in draws]
    obs, state = jax.vmap(env.reset, (0, None))(jax.random.split(resets, copies), physics)
    carry = layers, layers, optimiser.init(layers), jnp.zeros((ring, copies, 11)), obs, state
    uniforms = jax.random.uniform(drawing, (ticks, 2 * copies + options["batch_size"]))
    return jax.lax.scan(step, carry, (jnp.arange(ticks), jax.random.split(stepping, ticks), uniforms))[1]


keys = jax.random.split(jax.random.key(0), len(work["seeds"]))
program = jax.jit(jax.vmap(train)).lower(keys).compile()
started = time.perf_counter()
ends = np.asarray(program(keys))
seconds = time.perf_counter() - started
late = [np.diff(np.flatnonzero(copy))[-20 // copies :].mean() for seed in ends for copy in seed.T]
print(json.dumps([seconds, np.mean(late)]))
