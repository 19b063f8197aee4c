"""What users type (numbers of steps, seeds, TOML files), and how it is shown back to them."""

import re
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skillbench.errors import InputError, whole_number

if TYPE_CHECKING:
    from pydantic import ValidationError

MAX_STEPS = 10**12
MAX_SEED = 2**32 - 1
MAX_SEEDS = 1000
MAX_TOML_BYTES = 256 << 10
CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
"""Also those that reverse the direction of text, and halves of a surrogate pair."""


def parse_steps(value: object) -> int:
    """10000000, 10_000_000, 10,000,000, 1e7 and 10M are all the same."""
    text = str(value)
    match = re.fullmatch(r"(\d{1,3}(?:,\d{3})+|\d[\d_]*(?:\.\d+)?(?:e\+?\d{1,2})?) ?([km]?)", text.strip().lower())
    if match:
        steps = Decimal(re.sub("[,_]", "", match[1])) * {"": 1, "k": 10**3, "m": 10**6}[match[2]]
        if 1 <= steps <= MAX_STEPS and steps == int(steps):
            return int(steps)
    raise InputError(f"{text!r:.60} is no number of steps from 1 to 1e12, such as 10M, 1e7 or 10000000")


def show_steps(steps: int) -> str:
    return f"{steps // 10**6}M" if steps and steps % 10**6 == 0 else f"{steps:,}"


def printable(text: str) -> str:
    """On one line, with nothing that a terminal would obey."""
    return CONTROL_CHARACTER.sub("?", " ".join(text.split()))


def words(value: object) -> list[str]:
    """The items of a list or of one text, where commas and spaces both separate."""
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str | int) and not isinstance(item, bool) for item in items):
        raise InputError(f"expected a list of names or whole numbers, not {value!r:.60}")
    return [word for item in items for word in str(item).replace(",", " ").split()]


def parse_seeds(value: object) -> list[int]:
    """Seeds and ranges, such as `0 1 2`, `0,1,2` or `0-2`."""
    seeds: dict[int, None] = {}
    for word in words(value):
        match = re.fullmatch(r"(\d{1,10})(?:(?:-|\.\.)(\d{1,10}))?", word)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise InputError(f"{word!r:.60} is no seed or range of seeds, such as 3 or 0-4")
        span = range(int(match[1]), whole_number("a seed", int(match[2] or match[1]), 0, MAX_SEED) + 1)
        seeds |= dict.fromkeys(span[: MAX_SEEDS + 1])
        if len(seeds) > MAX_SEEDS:
            raise InputError(f"that is past the limit of {MAX_SEEDS:,} seeds")
    return list(seeds)


def read_text(path: Path, limit: int) -> str:
    if path.stat().st_size > limit:
        raise InputError(f"{path} is past the limit of {show_bytes(limit)}")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def show_bytes(size: int) -> str:
    return f"{size >> 20} MB" if size >= 1 << 20 else f"{size >> 10} KB"


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_TOML_BYTES)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        # The line in ASCII shows up what looks right, such as a curly quote or a no-break space.
        number = re.search(r"at line (\d+)", str(error))
        line = ": " + ascii(text.split("\n")[int(number[1]) - 1][:80]) if number else ""
        raise InputError(f"{path} is not valid TOML: {error}{line}") from None


def faults(error: ValidationError) -> list[str]:
    """Each field that pydantic refused, and why."""
    said = []
    for fault in error.errors():
        message = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        said.append(": ".join(filter(None, [".".join(map(str, fault["loc"])), message[:1].lower() + message[1:]])))
    return said
