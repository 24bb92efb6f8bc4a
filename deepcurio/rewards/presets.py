"""Published methods that are a module on a particular predictor, by their usual names."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "rnd": {"name": "model_error", "predictor": {"name": "distillation"}},
    "icm": {"name": "model_error", "predictor": {"name": "forward_model", "features": "inverse"}},
    "episodic_count": {"name": "count", "mode": "episodic"},
}
