"""Finite MDPs, their polytopes of feasible state distributions, and solvers for each skill objective."""

from skillbench.polytope.mdp import MDP
from skillbench.polytope.solvers import MAX_SKILLS, SOLVERS, Skills, solve
from skillbench.polytope.vertices import MAX_VERTICES

__all__ = ["MAX_SKILLS", "MAX_VERTICES", "MDP", "SOLVERS", "Skills", "solve"]
