"""The command line's grammar. The commands load only once it has been parsed, so that `--help` is instant."""

import argparse
import math
import os
import re
import sys
from collections.abc import Sequence
from decimal import Decimal
from importlib import metadata
from pathlib import Path
from typing import Any, NoReturn

from skillbench.errors import InputError, SkillBenchError

MAX_STEPS = 10**12
_SOURCE = "a run folder, a policy file, or module:attribute"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def parse_steps(text: str) -> int:
    """10000000, 10_000_000, 10,000,000, 1e7 and 10M are all the same."""
    match = re.fullmatch(r"(\d{1,3}(?:,\d{3})+|\d[\d_]*(?:\.\d+)?(?:e\+?\d{1,2})?) ?([km]?)", text.strip().lower())
    if match:
        steps = Decimal(re.sub("[,_]", "", match[1])) * {"": 1, "k": 10**3, "m": 10**6}[match[2]]
        if 1 <= steps <= MAX_STEPS and steps == int(steps):
            return int(steps)
    raise argparse.ArgumentTypeError(f"{text!r} is no number of steps from 1 to 1e12, such as 10M, 1e7 or 10000000")


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name.strip(), value.strip()


def _seconds(text: str) -> float:
    if not (re.fullmatch(r"\d*\.?\d+", text) and 0 < float(text) < math.inf):
        raise argparse.ArgumentTypeError(f"{text!r} is no number of seconds above 0")
    return float(text)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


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
    play = command("play", "film chosen skills", source=_SOURCE)

    pairs: dict[str, Any] = {"metavar": "NAME=VALUE", "type": _assignment, "action": "append", "default": []}
    run.add_argument("--steps", type=parse_steps, metavar="N", help="such as 10M (default: the task's budget)")
    run.add_argument("--set", help="change a setting; `skillbench list AGENT` shows them", **pairs)
    run.add_argument("--quick", action="store_true", help="a brief evaluation, and 200k steps by default; not ranked")
    evaluate.add_argument("--quick", action="store_true", help="a brief evaluation; not ranked")
    for sub in (run, evaluate):
        sub.add_argument("--out", type=Path, metavar="DIR", help="default: a folder under runs/")
    play.add_argument("--task", help="default: the one that the policy was trained on")
    play.add_argument(
        "--skill", action="append", nargs="+", default=[], metavar="Z", help="such as 0.2,0.7; may repeat"
    )
    play.add_argument("--seconds", type=_seconds, default=5.0, help="the film's length (default: 5)")
    play.add_argument("--out", type=Path, metavar="FILE", help="a .gif or .mp4 (default: skills.gif in the run folder)")
    # So that `--skill -2,1` is a value and not an option.
    play._negative_number_matcher = re.compile(r"-\.?\d")
    for sub in (evaluate, play):
        sub.add_argument("--n-skills", type=int, metavar="K", help="how many one-hot skills your own policy has")
    for sub in (run, evaluate, play):
        sub.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
        sub.add_argument("--env", help="an environment option; @FILE reads the value from a file", **pairs)
        sub.add_argument("--threads", type=int, default=_cores(), metavar="N", help="default: every core")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    try:
        parser = _parser()
        arguments = parser.parse_args(argv)
        if arguments.command is None:
            parser.print_help()
            return 0
        from skillbench import commands

        getattr(commands, f"{arguments.command}_command")(arguments)
    except (SkillBenchError, OSError) as error:
        print(f"skillbench: {' '.join(str(error).split())}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("\nskillbench: stopped. The same `run` command goes on from the last checkpoint.", file=sys.stderr)
        return 130
    return 0
