"""The errors that SkillBench raises on purpose. The command line prints these as one line, with no traceback."""

import difflib
from collections.abc import Iterable
from numbers import Integral


class SkillBenchError(Exception):
    """Work cannot go on, for the reason that the message gives."""


class InputError(SkillBenchError, ValueError):
    """The caller gave something that cannot be used."""


class SolverError(SkillBenchError, RuntimeError):
    """A numerical method failed, so there is no figure to report."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest ones."""
    by_lower = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower, n=3, cutoff=0.6)
    if nearest:
        return InputError(f"unknown {kind} {name!r}; did you mean {' or '.join(by_lower[n] for n in nearest)}?")
    return InputError(f"unknown {kind} {name!r}; choose from: {', '.join(by_lower.values()) or '(there are none)'}")


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    """A whole number in the closed range."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, got {value!r}")
    number = int(value)
    if number < least or (most is not None and number > most):
        allowed = f"at least {least}" if most is None else f"from {least} to {most:,}"
        raise InputError(f"{name} must be {allowed}, got {number}")
    return number
