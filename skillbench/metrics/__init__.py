"""Exact measures of a set of skills, from their state distributions. Arrays go in and numbers come out.

Equation numbers are those of the geometry paper. POT and SciPy's optimisers load only when a call needs them.
"""

from skillbench.metrics.adaptation import discovered, indicator_costs, mac, mac_bounds, wac, wac_bound
from skillbench.metrics.hull import Projection, project, spwd
from skillbench.metrics.information import (
    indicator_information,
    kl_divergence,
    klsep,
    lsepin,
    msepin,
    mutual_information,
)
from skillbench.metrics.transport import awd, wasserstein, wasserstein_matrix, wsep

__all__ = [
    "Projection",
    "awd",
    "discovered",
    "indicator_costs",
    "indicator_information",
    "kl_divergence",
    "klsep",
    "lsepin",
    "mac",
    "mac_bounds",
    "msepin",
    "mutual_information",
    "project",
    "spwd",
    "wac",
    "wac_bound",
    "wasserstein",
    "wasserstein_matrix",
    "wsep",
]
