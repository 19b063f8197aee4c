"""`report.html`: one page of scores and figures that needs no network."""

from typing import Any

from skillbench.evaluation.episodes import Trial
from skillbench.report import pages
from skillbench.report.tables import show_number
from skillbench.results import Result
from skillbench.tasks import get_task

REPORT_FILE = "report.html"

_MEANINGS = {
    "mastery": "return where the skill is met, over five thresholds of distance",
    "performance": "mean return, counting 0 for a skill that is not executed",
    "distance": "from the requested skill to the mean features; lower is better",
    "survival": "mean episode length, as a share of the limit",
    "sustained_coverage": "share of skills executed for 900 steps or more",
    "window_distance": "distance, on each stretch of 100 steps",
    "goal_return": "how soon the best skill nears each goal; -1 is standing still",
    "worst_goal_return": "the same, for the worst goal",
    "leaves": "dead ends where most episodes of some skill end",
    "mutual_information": "I(S;Z), in nats",
    "lsepin": "the least I(S;1_z) of any skill, in nats",
    "msepin": "the median I(S;1_z), in nats",
    "wsep": "Wasserstein distance, summed over ordered pairs of skills",
    "adaptation": "mean return on fresh episodes after adapting; on hurdles, metres gained",
    "kept_skill": "the same for the skill that was best before the change",
    "gain": "their difference: what diversity bought",
    "passed": "share of episodes that got past the wall",
    "fixed_skill": "mean return of the best single skill",
    "fixed_skill_passed": "share of its episodes that got past the wall",
    "mac": "mean distance from a missed vertex to the nearest skill; lower is better",
    "vertices": "share of the vertices found",
    "wac": "KL divergence from the nearest skill to the worst vertex; lower is better",
}
_COVERAGE = {"control": "share of skills executed", "discovery": "unit cells visited in 48 episodes"}


def render(result: Result, policy: Any) -> str:
    """The page for `result`. `policy` is rolled out briefly, for the figures that show behaviour."""
    return pages.page(
        "report.html",
        result=result,
        remarks=remarks(result),
        scores=[(name, show_number(value), _meaning(name, result.protocol)) for name, value in result.scores.items()],
        figures=pages.pictures(_figures(result, policy)),
    )


def remarks(result: Result) -> list[str]:
    """What a reader must know beside the scores."""
    said = []
    if result.quick:
        said.append("A quick evaluation: rough, and not rankable.")
    elif not result.rankable:
        said.append("Not rankable: that takes a ranked task, default environment options and the task's own skills.")
    if result.diverged:
        said.append(f"The physics diverged in {result.diverged} episodes. Each counts as a fall.")
    if result.measurements.get("exhaustive") is False:
        said.append("These skills come from a local search, not an exhaustive one, and may not be optimal.")
    if result.protocol == "exact" and "mac" not in result.scores:
        said.append("This MDP has too many vertices to list, so the scores that need them are left out.")
    return said


def _meaning(score: str, protocol: str) -> str:
    if score.startswith("observation_"):
        return f"{score.removeprefix('observation_')}, over the whole observation"
    if score.startswith("particle_"):
        return "the geometry paper's particle estimate; not in nats"
    return _COVERAGE[protocol] if score == "coverage" else _MEANINGS[score]


def _figures(result: Result, policy: Any) -> list[Any]:
    # Here, so that a command which is refused never waits for Matplotlib.
    from skillbench.report import adaptation, archive, control, curve, discovery, geometry

    trial = Trial(get_task(result.task), result.evaluation_seed, threads=1, env_options=result.env_options)
    if result.protocol == "exact":
        measured = result.measurements
        return geometry.figures(trial.simulation(1).mdp, measured["occupancies"], measured["weights"])
    if result.protocol == "few-shot":
        return adaptation.few_shot_figures(result.measurements, trial.task)
    if result.protocol == "hierarchical":
        return adaptation.hierarchical_figures(result.measurements)
    family = control if result.protocol == "control" else discovery
    own = [*family.figures(result.measurements, policy, trial), *archive.figures(policy, trial.task)]
    return [*own, *curve.figures(result.curve)]
