"""One run of a sweep, in a process of its own, so that no crash, seed or thread setting reaches another run."""

import collections
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from skillbench import files, runs, sources
from skillbench.errors import SkillBenchError
from skillbench.evaluation.episodes import Trial
from skillbench.sweeps.plan import Run

LOG_FILE = "failure.log"
_LOG_LINES = 200
_TRAINING_SHARE = 0.8
"""Of a run's time, roughly."""


def perform(run: Run, root: Path, threads: int, watch: Callable[[float], None] | None = None) -> str | None:
    """Carry out `run` under `root`. If it fails, returns the end of what it said."""
    limits = {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "OPENBLAS", "MKL")}
    command = [sys.executable, "-P", "-m", __name__, str(root), str(threads)]
    said: collections.deque[str] = collections.deque(maxlen=_LOG_LINES)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=os.environ | limits, text=True, errors="replace", **pipes) as process:  # type: ignore[call-overload]
        print(json.dumps(run.model_dump()), file=process.stdin, flush=True)
        for line in process.stdout:
            if not (match := re.match(r"(Training|Evaluating) +(\d+)%", line)):
                said.append(line)
            elif watch:
                share, before = int(match[2]) / 100, 0 if run.base else _TRAINING_SHARE
                watch(share * _TRAINING_SHARE if match[1] == "Training" else before + share * (1 - before))
        process.wait()  # before its input is closed, which would end it
    if process.returncode < 0:
        said.append(f"killed by signal {-process.returncode}\n")
    return ("".join(said) or f"exit status {process.returncode}\n") if process.returncode else None


def perform_apart(run: Run, inputs: Mapping[str, bytes], threads: int) -> tuple[str | None, dict[str, bytes]]:
    """`perform` on a machine that shares no disk. `inputs` are by path, and the files that come back are by name."""
    with tempfile.TemporaryDirectory(prefix="skillbench-") as scratch:
        root = Path(scratch)
        for name, content in inputs.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            files.write(root / name, content)
        failure = perform(run, root, threads)
        return failure, {path.name: path.read_bytes() for path in (root / run.folder).glob("[!.]*")}


def _main(root: Path, threads: int) -> None:
    run = Run(**json.loads(sys.stdin.readline()))
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if run.base:
        trial = Trial(sources.named_task(run.task), run.seed, run.quick, threads, run.env_options)
        runs.evaluate_source(sources.open_source(str((root / run.base).absolute())), trial, root / run.folder)
    else:
        runs.run(*run.resolve(threads), run.settings, run.quick, root / run.folder)


def _end_with_parent() -> None:
    """Its end closes this pipe, however it ends. An orphan would keep the run's folder locked."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    try:
        _main(Path(sys.argv[1]), int(sys.argv[2]))
    except SkillBenchError as error:
        sys.exit(str(error))
