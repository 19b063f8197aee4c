"""SkillBench: environments, reference agents and protocols for skill learning.

Importing it registers the Gymnasium ids. All that is slow to import loads on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from skillbench.errors import InputError, SkillBenchError
from skillbench.tasks import get_task, register_control_task

if TYPE_CHECKING:
    from skillbench.evaluation import evaluate
    from skillbench.storage import load

__all__ = ["InputError", "SkillBenchError", "evaluate", "get_task", "load", "register_control_task"]

_LAZY = {"evaluate": "skillbench.evaluation", "load": "skillbench.storage"}
_SUBMODULES = ("hierarchy", "metrics", "policy", "polytope", "sb3", "wrappers")


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(importlib.import_module(_LAZY[name]), name)
    if name in _SUBMODULES:
        return importlib.import_module(f"skillbench.{name}")
    raise AttributeError(f"module 'skillbench' has no attribute {name!r}")
