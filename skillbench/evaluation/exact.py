"""The exact protocol: skills on a finite MDP are scored from the model, with no sampling."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skillbench import metrics
from skillbench.errors import InputError
from skillbench.metrics import checks
from skillbench.polytope import MDP

VERSION = 1


def measure(mdp: MDP, skills: Any) -> dict[str, np.ndarray]:
    """The skills' `occupancies` (K, S) and `weights` (K,).

    `skills` is (K, S, A) action probabilities, or an object that has them as `policies` and may have `weights`.
    Occupancies always come from the policies, so skills cannot claim a point that they do not reach.
    """
    policies = getattr(skills, "policies", skills)
    occupancies, weights = checks.skills(mdp.occupancies(policies), getattr(skills, "weights", None))
    return {"occupancies": occupancies, "weights": weights}


def score(measurements: Mapping[str, ArrayLike], mdp: MDP) -> dict[str, float]:
    """The scores of what `measure` returned. A skill of zero weight counts for nothing.

    `wac` may be infinite. It, `mac` and `vertices` are left out if the MDP is too large to list its vertices.
    """
    for name in ("occupancies", "weights"):
        if name not in measurements:
            raise InputError(f"the measurements have no {name!r}")
    occupancies = checks.distributions("occupancies", measurements["occupancies"], ("skills", mdp.n_states))
    weights = checks.distributions("weights", measurements["weights"], (len(occupancies),))
    occupancies, weights = occupancies[weights > 0], weights[weights > 0]
    scores = {}
    if mdp.enumerable:
        vertices = mdp.vertices()
        scores = {
            "mac": metrics.mac(occupancies, vertices, mdp.cost),
            "vertices": float(metrics.discovered(occupancies, vertices).mean()),
            "wac": metrics.wac(occupancies, vertices),
        }
    return scores | {
        "mutual_information": metrics.mutual_information(occupancies, weights),
        "lsepin": metrics.lsepin(occupancies, weights),
        "msepin": metrics.msepin(occupancies, weights),
        "wsep": metrics.wsep(occupancies, mdp.cost),
    }
