"""`blind`: the task's reward alone. It shows what a skill costs, and what ignoring it scores."""

from typing import Any

from skillbench.agents.model_free import ModelFree


class Blind(ModelFree):
    tuned = {"Ant": {"initial_log_std": -1.2, "entropy": 0.001}, "Humanoid": {"entropy": 0.002}}

    def encoder_options(self) -> dict[str, Any]:
        return {"skill": "hidden"}
