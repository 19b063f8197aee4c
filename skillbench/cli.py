"""The command line's grammar. The commands load only once it has been parsed, so that `--help` is instant."""

import argparse
import io
import math
import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NoReturn

from skillbench import typed
from skillbench.errors import InputError, SkillBenchError

_MODULES = dict.fromkeys(("sweep", "compare"), "many") | dict.fromkeys(("submit", "verify", "leaderboard"), "boards")
_PAIRS: dict[str, Any] = {"metavar": "NAME=VALUE", "action": "append", "default": []}
_LIST: dict[str, Any] = {"nargs": "+", "action": "extend"}
_SOURCE = "a run folder, a policy file, module:attribute, or a task for the trained policy that ships with it"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _steps(text: str) -> int:
    try:
        return typed.parse_steps(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name.strip(), value.strip()


def _positive(text: str) -> float:
    if not (re.fullmatch(r"\d*\.?\d+", text) and 0 < float(text) < math.inf):
        raise argparse.ArgumentTypeError(f"{text!r} is no number above 0")
    return float(text)


def _cores() -> int:
    return os.process_cpu_count() or 1


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="skillbench", description="Train, score and watch skill-conditioned agents.")
    parser.add_argument("--version", action="version", version=metadata.version("skillbench-rl"))
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, **positionals: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        for argument, meaning in positionals.items():
            sub.add_argument(argument, metavar=argument.upper(), help=meaning)
        return sub

    listing = command("list", "show the tasks and agents, or one agent's settings")
    listing.add_argument("agent", metavar="AGENT", nargs="?", help="show this agent's settings")
    listing.add_argument("task", metavar="TASK", nargs="?", help="with their defaults for this task")
    run = command("run", "train an agent, score it and report", agent="a name, or module:class", task="a task's name")
    evaluate = command("evaluate", "score a policy on any task that it fits", source=_SOURCE, task="a task's name")
    play = command("play", "film chosen skills")
    play.add_argument(
        "source", metavar="SOURCE", nargs="?", default="WalkerFeetContact", help=f"{_SOURCE} (default: %(default)s)"
    )

    run.add_argument("--steps", type=_steps, metavar="N", help="such as 10M (default: the task's budget)")
    run.add_argument("--set", help="change a setting; `skillbench list AGENT` shows them", type=_assignment, **_PAIRS)
    run.add_argument("--quick", action="store_true", help="a brief evaluation, and 200k steps by default; not ranked")
    evaluate.add_argument("--quick", action="store_true", help="a brief evaluation; not ranked")
    for sub in (run, evaluate):
        sub.add_argument("--out", type=Path, metavar="DIR", help="default: a folder under runs/")
    play.add_argument("--task", help="default: the one that the policy was trained on")
    play.add_argument(
        "--skill", action="append", nargs="+", default=[], metavar="Z", help="such as 0.2,0.7; may repeat"
    )
    play.add_argument("--seconds", type=_positive, default=5.0, help="the film's length (default: 5)")
    play.add_argument(
        "--out", type=Path, metavar="FILE", help="a .gif or .mp4 (default: skills.gif, in the run folder or here)"
    )
    # So that `--skill -2,1` is a value and not an option.
    play._negative_number_matcher = re.compile(r"-\.?\d")
    for sub in (evaluate, play):
        sub.add_argument("--n-skills", type=int, metavar="K", help="how many one-hot skills your own policy has")
    for sub in (run, evaluate, play):
        sub.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
        sub.add_argument(
            "--env", help="an environment option; @FILE reads the value from a file", type=_assignment, **_PAIRS
        )
        sub.add_argument("--threads", type=int, default=_cores(), metavar="N", help="default: every core")
    _add_sweep(command("sweep", "run agents x tasks x seeds, here or on a cluster"))
    _add_compare(command("compare", "compare agents across seeds, with statistics and figures"))
    _add_submit(command("submit", "make a leaderboard entry from runs or evaluations, or add to one"))
    _add_verify(command("verify", "check entries, and optionally rerun their policies"))
    _add_leaderboard(command("leaderboard", "rebuild the leaderboards' tables and site"))
    return parser


def _add_sweep(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("file", metavar="FILE", type=Path, nargs="?", help="a TOML file, whose values options override")
    sub.add_argument("--agents", metavar="AGENT", help="names, or module:class", **_LIST)
    sub.add_argument("--tasks", metavar="TASK", help="for an adaptation task, its base is trained first", **_LIST)
    sub.add_argument("--seeds", metavar="S", help="such as 0 1 2 or 0-4 (default: 0-2)", **_LIST)
    sub.add_argument("--steps", type=_steps, metavar="N", help="such as 10M (default: each task's budget)")
    sub.add_argument("--set", help="change a setting of every agent", type=_assignment, **_PAIRS)
    sub.add_argument("--env", help="an environment option", type=_assignment, **_PAIRS)
    sub.add_argument("--quick", action="store_true", help="as for `run`")
    sub.add_argument("--out", type=Path, metavar="DIR", help="default: runs/sweep, or runs/ and the file's name")
    sub.add_argument("--workers", type=int, default=_cores(), metavar="N", help="runs at once (default: every core)")
    sub.add_argument("--threads", type=int, metavar="N", help="for each run (default: 1, unless cores would be idle)")
    sub.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, such as tcp://host:8786")


def _add_compare(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("sources", metavar="FOLDER", nargs="+", help="results at any depth; NAME=FOLDER names their agent")
    sub.add_argument("--score", metavar="NAME", help="what to compare on (default: the score that ranks)")
    sub.add_argument("--out", type=Path, metavar="DIR", help="default: a new folder under runs/comparisons/")


def _add_submit(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("sources", metavar="FOLDER", type=Path, nargs="+", help="one agent's results, at any depth")
    sub.add_argument("--name", help="as the boards show it (default: the reference agent's)")
    sub.add_argument("--authors", metavar="NAME", **_LIST)
    sub.add_argument("--link", metavar="URL", help="to the paper or code")
    sub.add_argument("--command", dest="trained_by", metavar="TEXT", help="the one that trained it")
    sub.add_argument("--steps", type=_steps, metavar="N", help="an outside agent's environment steps, for each run")
    sub.add_argument("--core-minutes", type=_positive, metavar="T", help="and its training time, for each run")
    sub.add_argument("--code", type=Path, default=[], metavar="PATH", help="and its modules and weights", **_LIST)
    sub.add_argument("--entry", metavar="FOLDER", help="the name of the entry's folder (default: from --name)")
    sub.add_argument("--to", type=Path, default=Path("leaderboards"), metavar="DIR", help="default: leaderboards")
    sub.add_argument("--replace", action="store_true", help="overwrite what the entry already has")


def _add_verify(sub: argparse.ArgumentParser) -> None:
    sub.add_argument(
        "entries", metavar="ENTRY", type=Path, nargs="+", help="an entry's folder, or leaderboards for all"
    )
    sub.add_argument("--rerun", action="store_true", help="simulate each policy on a new seed, and record the outcome")
    sub.add_argument("--only-new", action="store_true", help="leave out the runs that are on record as rerun")
    sub.add_argument(
        "--code", action="append", default=[], metavar="MODULE", help="let the entry's module or module:attribute run"
    )
    sub.add_argument("--threads", type=int, default=_cores(), metavar="N", help="default: every core")


def _add_leaderboard(sub: argparse.ArgumentParser) -> None:
    sub.add_argument(
        "folder", metavar="DIR", type=Path, nargs="?", default="leaderboards", help="default: leaderboards"
    )
    sub.add_argument("--site", type=Path, metavar="DIR", help="default: site, in that folder")
    sub.add_argument("--check", action="store_true", help="write nothing; fail on an invalid entry or a stale table")


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for an entrant's name that the terminal cannot encode
    try:
        parser = _parser()
        arguments = parser.parse_args(argv)
        if arguments.command is None:
            parser.print_help()
            return 0
        module = _MODULES.get(arguments.command, "single")
        pkgutil.resolve_name(f"skillbench.commands.{module}:{arguments.command}_command")(arguments)
    except (SkillBenchError, OSError) as error:
        print(f"skillbench: {typed.printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("\nskillbench: stopped. The same `run` or `sweep` goes on from the last checkpoint.", file=sys.stderr)
        return 130
    return 0
