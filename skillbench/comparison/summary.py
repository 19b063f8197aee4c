"""The numbers of a comparison: for each task, and for each family of tasks together."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from skillbench.comparison.groups import Groups, Setting, budget_text
from skillbench.errors import InputError, unknown
from skillbench.leaderboard import rules
from skillbench.metrics import statistics
from skillbench.metrics.statistics import Estimate
from skillbench.report.tables import Cell, Table
from skillbench.tasks import TASKS

MAX_AGENTS = 50
"""On one task. Every pair of them is compared."""


class Pair(NamedTuple):
    first: str
    second: str
    improvement: Estimate
    u: float | None
    p: float | None


class Summary(NamedTuple):
    name: str
    title: str
    scores: list[str]
    """The first is the one that pairs are compared on."""
    seeds: dict[str, int]
    estimates: dict[str, dict[str, Estimate]]
    """By agent, the best first, and by score."""
    pairs: list[Pair]
    scaled: bool
    budgets: Mapping[str, str] = {}
    """By agent, if they differ."""

    def tables(self) -> Iterator[Table]:
        first, *rest = self.scores
        rows = [
            [Cell(label), Cell.of(self.seeds[label]), Cell.of(own[first]), *(Cell.of(own[name].value) for name in rest)]
            + ([Cell(self.budgets[label])] if self.budgets else [])
            for label, own in self.estimates.items()
        ]
        caption = f"Interquartile means over seeds{' and tasks, scaled' * self.scaled}, with a 95% bootstrap interval."
        yield Table(self.title, ["Agent", "Seeds", *self.scores, *["Budget"] * bool(self.budgets)], rows, caption)
        if self.pairs:
            tested = [name for name in ("u", "p") if any(getattr(pair, name) is not None for pair in self.pairs)]
            rows = [
                [
                    Cell(pair.first),
                    Cell(pair.second),
                    Cell.of(pair.improvement),
                    *(Cell.of(getattr(pair, x)) for x in tested),
                ]
                for pair in self.pairs
            ]
            caption = f"The chance that a run of A is better in {first} than one of B"
            caption += ", and the Mann-Whitney test (two-sided)." if tested else "."
            yield Table(f"{self.title}: pairs", ["A", "B", "P(A beats B)", *["U", "p"][: len(tested)]], rows, caption)

    def score_records(self) -> list[list[Any]]:
        by_agent = self.estimates.items()
        return [[self.title, label, self.seeds[label], name, *own[name]] for label, own in by_agent for name in own]

    def pair_records(self) -> list[list[Any]]:
        return [[self.title, self.scores[0], *pair[:2], *pair.improvement, pair.u, pair.p] for pair in self.pairs]


def by_task(groups: Groups, score: str | None) -> list[Summary]:
    known = {name for agents in groups.values() for results in agents.values() for name in results[0].scores}
    if score is not None and score not in known:
        raise unknown("score", score, known)
    summaries = []
    for setting, agents in groups.items():
        if len(agents) > MAX_AGENTS:
            raise InputError(f"{setting.title} has {len(agents)} agents, past the limit of {MAX_AGENTS}")
        if names := _shown(setting, agents, score):
            runs = {label: {name: [_values(results, name)] for name in names} for label, results in agents.items()}
            budgets = {label: budget_text(results[0]) for label, results in agents.items()}
            summary = _summarise(setting.task, setting.title, runs, False)
            summaries.append(summary._replace(budgets=budgets) if len({*budgets.values()}) > 1 else summary)
    return summaries


def scaled(groups: Groups, score: str | None) -> list[Summary]:
    """For each family, over its ranked tasks at hand. Task by task, where no two agents have them all."""
    ranked = [setting for setting in groups if setting.standard and setting.task in rules.SCALES]
    summaries = []
    for family, members in itertools.groupby(ranked, lambda setting: TASKS[setting.task].family):
        settings = list(members)
        agents = [set(groups[setting]) for setting in settings]
        if len(settings) > 1 and len(set.intersection(*agents)) >= min(len(set.union(*agents)), 2):
            summaries += _together(groups, settings, score, family, f"All {len(settings)} {family} tasks")
        else:
            summaries += [one for s in settings for one in _together(groups, [s], score, s.task, f"{s.task}, scaled")]
    return summaries


def _together(groups: Groups, settings: list[Setting], score: str | None, name: str, title: str) -> list[Summary]:
    """One summary, or none if no score has a scale on all these tasks."""
    labels = sorted(set.intersection(*(set(groups[setting]) for setting in settings)))
    shown = [_shown(setting, groups[setting], score) for setting in settings]
    runs: dict[str, dict[str, Any]] = {label: {} for label in labels}
    for column, label in itertools.product(shown[0], labels):
        if all(column in names for names in shown):
            values = [rules.normalised(TASKS[s.task], column, _values(groups[s][label], column)) for s in settings]
            runs[label] |= {column: values} if values[0] is not None else {}
    return [_summarise(name, title, runs, True)] if runs[labels[0]] else []


def _shown(setting: Setting, agents: dict, score: str | None) -> list[str]:
    every = [result.scores for results in agents.values() for result in results]
    usual = rules.COLUMNS.get(setting.protocol, ())
    wanted = [score, *usual, *["survival"] * (setting.protocol == "discovery")]
    return [name for name in dict.fromkeys(wanted) if name and all(name in scores for scores in every)]


def _values(results: list, name: str) -> np.ndarray:
    return np.array([result.scores[name] for result in results])


def _summarise(name: str, title: str, runs: dict[str, dict[str, Any]], scaled: bool) -> Summary:
    """`runs` has, by agent and score, each task's seeds."""
    scores = list(next(iter(runs.values())))
    sign = -1 if scores[0] in rules.LOWER_IS_BETTER and not scaled else 1
    estimates = {label: {s: statistics.estimate(statistics.iqm, own[s]) for s in scores} for label, own in runs.items()}
    order = sorted(runs, key=lambda label: (-sign * estimates[label][scores[0]].value, label))
    goodness = {label: [sign * values for values in runs[label][scores[0]]] for label in order}
    pairs = []
    for first, second in itertools.combinations(order, 2):
        test = (None, None) if scaled else statistics.mann_whitney(goodness[first][0], goodness[second][0])
        pairs.append(
            Pair(first, second, statistics.estimate(statistics.improvement, goodness[first], goodness[second]), *test)
        )
    seeds = {label: min(map(len, goodness[label])) for label in order}
    return Summary(name, title, scores, seeds, {label: estimates[label] for label in order}, pairs, scaled)
