"""The exact agent on 1,000 seeds, run folder and all, beside a plain Python loop on 50.

python benchmarks/tabular.py
"""

import math
import random
import tempfile
import time

import deepcurio

STEPS, REPEATS = 20_000, 3


def plain_loop(method, seed):
    """One seed of the paper's agent, with lists and floats. It keeps only the actions and rewards."""
    rng, predicted, values, history = random.Random(seed), [0.0] * 3, [0.0] * 3, []

    def choose():
        if rng.random() < 0.1:
            return rng.randrange(3)
        best = max(values)
        return rng.choice([action for action in range(3) if values[action] == best])

    action = choose()
    last = fast_mass = recent = usual = variance = 0.0
    for t in range(STEPS):
        paid = reward = rng.uniform(-1, 1) if action == 0 else math.sin(0.001 * t) if action == 2 else 0.0
        next_action = choose()
        if method:
            paid = delta = reward + 0.9 * predicted[next_action] - predicted[action]
            predicted[action] += 0.1 * delta
        if method == "absolute_error":
            paid = abs(delta)
        elif method == "learning_progress":
            paid, last = last - abs(delta), abs(delta)
        elif method == "ude":
            fast_mass = 0.99 * fast_mass + 1
            recent += (delta - recent) / fast_mass
            usual += (delta - usual) / (t + 1)
            variance += ((delta - usual) ** 2 - variance) / (t + 1)
            paid = recent / (variance + 1e-3)
        values[action] += 0.1 * (paid + 0.9 * max(values) - values[action])
        history.append((action, reward))
        action = next_action
    return history


def ours(method, seeds, steps=STEPS):
    config = {"env": {"id": "deepcurio/CuriosityBandit-v0"}, "agent": "tabular", "curiosity": method}
    with tempfile.TemporaryDirectory() as folder:
        deepcurio.train(
            config | {"steps": steps, "seeds": seeds, "evaluation": {"episodes": 0}}, folder, progress=False
        )


def seconds(function, *args):
    started = time.perf_counter()
    function(*args)
    return time.perf_counter() - started


def fifty_loops(method):
    for seed in range(50):
        plain_loop(method, seed)


if __name__ == "__main__":
    ours(None, seeds=1, steps=1)  # Imports.
    print(f"{'method':20}{'ours, 1,000 seeds':>20}{'loop, 50 seeds':>20}")
    for method in (None, "absolute_error", "td_error", "learning_progress", "ude"):
        pairs = [(seconds(ours, method, 1000), seconds(fifty_loops, method)) for _ in range(REPEATS)]
        print(f"{method or 'baseline':20}", *(f"{min(times):17.2f} s" for times in zip(*pairs, strict=True)))
