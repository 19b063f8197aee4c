"""Sorting results into agents. Runs that differ in more than their seed are never pooled."""

import collections
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skillbench import typed
from skillbench.errors import InputError
from skillbench.leaderboard import rules
from skillbench.leaderboard.entry import ENTRY_FILE, Metadata
from skillbench.results import RESULT_FILE, Result, comparable, result_files
from skillbench.tasks import TASKS
from skillbench.typed import printable

_PLOTTED = ("distance", "return", "levels", "chosen_score")
_MOST_SHOWN = 3
"""Differences between two runs that a label spells out."""


class Setting(NamedTuple):
    """What scores must share to be compared."""

    task: str
    protocol: str

    @property
    def standard(self) -> bool:
        return self.task in TASKS and self.protocol == rules.protocol_of(TASKS[self.task])

    @property
    def title(self) -> str:
        return self.task if self.standard or self.task not in TASKS else f"{self.task} ({self.protocol} protocol)"


Groups = dict[Setting, dict[str, list[Result]]]
"""For each setting and agent, a result for each seed."""


def read_groups(sources: Sequence[str]) -> tuple[Groups, list[str]]:
    """Each source is a folder or `NAME=FOLDER`. Also returns what the reader should know."""
    found: dict[tuple[Setting, str], list[Result]] = collections.defaultdict(list)
    for source in sources:
        name, _, rest = ("", "", source) if Path(source).exists() else source.rpartition("=")
        for path in result_files([Path(rest)]):
            result = Result.read(path)
            plotted = {key: np.array(value) for key, value in result.measurements.items() if key in _PLOTTED}
            label = printable(name or _entry_name(path) or result.agent)
            slim = result.model_copy(update={"measurements": plotted, "curve": []})
            found[Setting(result.task, result.protocol), label].append(slim)

    groups: Groups = collections.defaultdict(dict)
    repeats = 0
    order = {name: index for index, name in enumerate(TASKS)}
    for (setting, name), results in sorted(found.items(), key=lambda item: (order.get(item[0][0].task, 99), item[0])):
        for label, variant in _variants(name, results).items():
            distinct = {_run_of(result): result for result in reversed(variant)}
            groups[setting][label] = sorted(distinct.values(), key=lambda result: str(_run_of(result)))
            repeats += len(variant) - len(distinct)
    remarks = [f"Results left out as repeats of another's policy or training seed: {repeats}."] * bool(repeats)
    every = [results for agents in groups.values() for results in agents.values()]
    if any(result.quick for results in every for result in results):
        remarks.append("Some are quick evaluations, which are rough.")
    if min(map(len, every)) < 5:
        remarks.append("With three seeds, a 95% interval really covers about 76%. Under five, no p-value is shown.")
    return dict(groups), remarks


def budget_text(result: Result) -> str:
    budget = result.configuration.get("budget")
    return typed.show_steps(budget) if isinstance(budget, int) else "unknown"


def _entry_name(path: Path) -> str | None:
    parents = path.absolute().parents
    if path.name == RESULT_FILE and len(parents) > 2 and (parents[2] / ENTRY_FILE).is_file():
        return Metadata.read(parents[2]).name
    return None


def _run_of(result: Result) -> object:
    """An outside policy with no training seed is known by its name. Scoring it again makes no new seed."""
    return result.agent if result.seed is None else result.seed


def _variants(name: str, results: list[Result]) -> dict[str, list[Result]]:
    """Results under one name, labelled by what sets them apart."""
    traits = list(map(_traits, results))
    keys = [key for key in dict.fromkeys(key for one in traits for key in one) if len({t.get(key) for t in traits}) > 1]
    keys = ["agent"] if "agent" in keys and len({t["agent"] for t in traits}) == len({*map(str, traits)}) else keys
    always = [key for key in traits[0] if key.startswith("env.") and key not in keys]
    variants: dict[tuple, list[Result]] = collections.defaultdict(list)
    for result, own in zip(results, traits, strict=True):
        variants[tuple(f"{key}={own[key]}" for key in [*keys, *always] if key in own)].append(result)
    labelled = {}
    for number, (differences, members) in enumerate(sorted(variants.items()), 1):
        shown = [f"{difference:.40}" for difference in differences[:_MOST_SHOWN]]
        shown += [f"variant {number}"] * (len(variants) > 1 and shown != list(differences))
        labelled[printable(f"{name} ({', '.join(shown)})") if shown else name] = members
    return labelled


def _traits(result: Result) -> dict[str, str]:
    trained_with = result.configuration.get("env_options", {})
    if not isinstance(trained_with, dict):
        raise InputError(f"a result of {result.agent:.60} on {result.task:.60} has a configuration that is damaged")
    traits: dict[str, Any] = {"agent": result.agent if result.policy_sha256 else "own code", "quick": result.quick}
    traits["steps"] = budget_text(result)
    traits |= {f"env.{key}": value for key, value in result.env_options.items()}
    traits |= {f"trained.{key}": value for key, value in trained_with.items()}
    traits |= comparable(result.configuration)["settings"]
    traits |= {"id": result.env_id, "protocol": result.protocol_version, "trained_on": result.trained_on}
    return {key: value if isinstance(value, str) else json.dumps(value) for key, value in traits.items()}
