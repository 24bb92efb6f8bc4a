"""Coverage of nine rooms by each curiosity module, with only its name given.

python experiments/defaults.py [--tv] [--seeds N] [TERM ...]

TERM is a module's name, or a whole term in YAML. Runs are kept under runs/, and resume.
"""

import argparse

import deepcurio
from deepcurio import registry
from deepcurio.curiosity import CuriosityModule
from deepcurio.rewards.presets import PRESETS

FIRST_SEED = 10
"""The defaults were tuned on seeds from 100."""


def report_coverage(term: str, tv: bool = False, seed_count: int = 8) -> None:
    config = {
        "env": {
            "id": "deepcurio/NoisyRooms-v0",
            "kwargs": {"rooms": 3, "room_size": 9, "tv": tv},
            "copies": 16,
        },
        "steps": 48_000,
        "seeds": list(range(FIRST_SEED, FIRST_SEED + seed_count)),
        "controller": {"train_every": 16, "batch_size": 128},
        "evaluation": {"episodes": 0},
        "threads": 1,
    }
    run = deepcurio.train(config, overrides=[f"curiosity={term}"], progress=False)
    final = run.metrics.query("step == step.max()")
    coverage, dead_fraction = final["env/coverage"], final.filter(like="dead_units").mean().max()
    print(
        f"{term}: median {coverage.median():.2f}, mean {coverage.mean():.2f}, "
        f"range {coverage.min():.2f} to {coverage.max():.2f}; "
        f"time at the TV {run.metrics['env/at_tv'].mean():.3f}; dead units at most {dead_fraction:.2f}; "
        f"{run.info['training_seconds']:.1f} s; {run.path}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("terms", nargs="*", default=["null", *registry.shipped(CuriosityModule), *PRESETS])
    parser.add_argument("--tv", action="store_true", help="turn the noisy TV on")
    parser.add_argument("--seeds", type=int, default=8, help="the number of seeds")
    arguments = parser.parse_args()
    for term in arguments.terms:
        report_coverage(term, arguments.tv, arguments.seeds)
