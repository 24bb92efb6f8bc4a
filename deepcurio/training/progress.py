"""The progress bar."""

import time

import numpy as np
from tqdm import tqdm


class Progress:
    """Counts steps per seed, and shows the latest return and the steps per second of all seeds together."""

    def __init__(self, first: int, steps: int, seeds: int, visible: bool) -> None:
        layout = "{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}<{remaining}{postfix}]"
        self.bar = tqdm(
            total=steps, initial=min(first, steps), bar_format=layout, mininterval=0.5, disable=not visible
        )
        self.steps, self.seeds, self.started = steps, seeds, time.perf_counter()
        self.first, self.score = first, ""

    def show(self, step: int, metrics: dict[str, np.ndarray]) -> None:
        returns = metrics.get("train/return", np.array([]))
        if np.isfinite(returns).any():
            self.score = f"return {np.nanmean(returns):.4g}"
        score = self.score or f"reward per step {metrics['train/reward'].mean():.3g}"
        rate = (step - self.first) * self.seeds / (time.perf_counter() - self.started)
        self.bar.set_postfix_str(f"{score}, {rate:,.0f} steps/s", refresh=False)
        self.bar.update(min(step, self.steps) - self.bar.n)

    def close(self) -> None:
        self.bar.close()
