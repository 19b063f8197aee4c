import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from filelock import FileLock

from skillbench.results import Result
from skillbench.sweeps import places

# It needs no torch, so that each run starts at once. Files in $SIGNALS steer it, and tell the test how far it is.
AGENT = """
import os, time
from pathlib import Path
from skillbench import training
from skillbench.agents.floor import Random

training.CHECKPOINT_SECONDS = 0
SIGNALS = Path(os.environ["SIGNALS"])


class Steered(Random):
    resumed = False

    def learn(self, monitor=None):
        seed = self.job.seed
        with (SIGNALS / "log").open("a") as log:
            print(seed, os.getppid(), self.resumed, file=log)
        monitor({"steps": 0})
        if (SIGNALS / f"raise-{seed}").exists():
            raise RuntimeError("it broke")
        if (SIGNALS / f"crash-{seed}").exists():
            os.kill(os.getpid(), 9)
        if (SIGNALS / f"hang-{seed}").exists():
            (SIGNALS / f"hang-{seed}").unlink()
            (SIGNALS / "hanging").write_text(str(os.getppid()))
            time.sleep(120)

    def restore(self, state):
        self.resumed = True
"""
SWEEP = "sweep --agents steered:Steered --quick --out out --threads 1"
FINISHED = {"result.json", "policy.safetensors", "report.html"}


@pytest.fixture
def signals(command, tmp_path, monkeypatch):
    Path("steered.py").write_text(AGENT)
    monkeypatch.setenv("SIGNALS", str(tmp_path))
    monkeypatch.delitem(sys.modules, "steered", raising=False)
    monkeypatch.setattr("skillbench.training.CHECKPOINT_SECONDS", 10.0)  # so that importing it leaves no trace
    return tmp_path


def started():
    """The seed of each start, and whether it was from a checkpoint."""
    return sorted((int(line.split()[0]), line.endswith("True")) for line in Path("log").read_text().splitlines())


def wait_for(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.01)
    pytest.fail("it never happened")


def hanging():
    return int(wait_for(lambda: Path("hanging").exists() and Path("hanging").read_text()))


@contextlib.contextmanager
def process(*arguments, **options):
    with subprocess.Popen([sys.executable, *map(str, arguments)], text=True, **options) as running:
        try:
            yield running
        finally:
            running.kill()


def skillbench(line):
    code = "import sys; from skillbench import cli; sys.exit(cli.main())"
    return process("-c", code, *line.split(), stdout=subprocess.PIPE)


def test_a_sweep_goes_on_past_failures_then_skips_and_resumes(command, signals):
    for name in ("raise-0", "crash-2"):
        Path(name).touch()
    status, said, errors = command(f"{SWEEP} --tasks WalkerFriction --workers 2")
    assert (status, "4 runs failed" in errors) == (1, True)
    summary = said[said.index("out: 2 done, 0 skipped, 4 failed.") :]
    assert "WalkerFeetContact/seed-0: RuntimeError: it broke" in summary
    assert "WalkerFeetContact/seed-2: killed by signal 9" in summary
    assert "WalkerFriction/seed-2: it needs the policy of" in summary
    assert "Traceback" in Path("out/steered.Steered/WalkerFeetContact/seed-0/failure.log").read_text()

    Path("raise-0").unlink()
    status, said, _ = command(f"{SWEEP} --tasks WalkerFriction --seeds 0 1 --workers 2")
    assert (status, "out: 2 done, 2 skipped, 0 failed." in said) == (0, True)
    assert started() == [(0, False), (0, True), (1, False), (2, False)]
    base, adapted = (Path(f"out/steered.Steered/{task}/seed-0") for task in ("WalkerFeetContact", "WalkerFriction"))
    assert {path.name for path in base.iterdir()} == FINISHED
    assert Result.read(adapted / "result.json").policy_sha256 == Result.read(base / "result.json").policy_sha256

    status, said, _ = command(f"{SWEEP} --tasks WalkerFriction --seeds 1 --steps 5")
    assert (status, "holds a finished run with budget 200000, not 5" in said) == (1, True)

    for folder in (adapted, base):
        path = folder / "result.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"protocol_version": 0}))
        status, said, _ = command(f"{SWEEP} --tasks WalkerFriction --seeds 0")
        assert (status, f"{folder} holds a result with protocol_version 0, not 1" in said) == (1, True)


def test_a_sweep_gives_what_run_gives(command):
    line = "TreeMaze --quick --steps 2048 --set width=16 --threads 1"
    assert (
        command(f"sweep --agents wsep --seeds 4 --tasks {line}")[0]
        == command(f"run wsep {line} --seed 4 --out run")[0]
        == 0
    )
    swept, alone = (Result.read(Path(folder, "result.json")) for folder in ("runs/sweep/wsep/TreeMaze/seed-4", "run"))
    assert (swept.policy_sha256, swept.scores) == (alone.policy_sha256, alone.scores)


def test_a_killed_sweep_leaves_no_run_behind_and_resumes(command, signals):
    Path("hang-0").touch()
    with skillbench(f"{SWEEP} --tasks TreeMaze --seeds 0"):
        hanging()
    with FileLock("out/steered.Steered/TreeMaze/seed-0/.lock", timeout=30):  # the run's process has let go
        pass
    assert command(f"{SWEEP} --tasks TreeMaze --seeds 0")[0] == 0
    assert started() == [(0, False), (0, True)]


def test_a_cluster_that_loses_a_worker_gives_every_result_once(command, signals):
    Path("crash-3").touch()
    assert command(f"{SWEEP} --tasks TreeMaze --seeds 3")[0] == 1  # which leaves a checkpoint on this machine
    Path("crash-3").rename("hang-1")
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with contextlib.ExitStack() as stack:
        stack.enter_context(
            process("-m", "distributed.cli.dask_scheduler", *local, "--port", 0, "--scheduler-file", "at")
        )
        address = wait_for(
            lambda: Path("at").exists() and re.search(r'tcp://127.0.0.1:\d+(?=")', Path("at").read_text())
        )[0]
        workers = {}
        for name in ("first", "second"):  # each in a folder of its own, as on another machine
            Path(name).mkdir()
            Path(name, "steered.py").write_text(AGENT)
            options = address, *local, "--nthreads", 1, "--no-nanny", "--local-directory", "."
            elsewhere = os.environ | {"TMPDIR": str(signals / name)}
            worker = stack.enter_context(
                process("-m", "distributed.cli.dask_worker", *options, cwd=name, env=elsewhere)
            )
            workers[worker.pid] = worker
        sweep = stack.enter_context(skillbench(f"{SWEEP} --tasks TreeMaze --seeds 0-3 --scheduler {address}"))
        workers[hanging()].kill()
        said = sweep.communicate(timeout=120)[0]
    assert (sweep.returncode, "4 done, 0 skipped, 0 failed" in said) == (0, True)
    assert sorted(re.findall(r"seed-(\d) done", said)) == list("0123")
    assert started() == [(0, False), (1, False), (1, False), (2, False), (3, False), (3, True)]
    for seed in range(4):
        folder = Path(f"out/steered.Steered/TreeMaze/seed-{seed}")
        assert {path.name for path in folder.iterdir()} == FINISHED
        assert json.loads((folder / "result.json").read_text())["seed"] == seed
    assert not [*Path("first").rglob("result.json"), *Path("second").rglob("result.json")]


def test_an_absent_scheduler_is_named(command, monkeypatch):
    monkeypatch.setattr(places, "CONNECT_SECONDS", 0.2)
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        status, _, errors = command(
            f"sweep --agents random --tasks TreeMaze --scheduler 127.0.0.1:{bound.getsockname()[1]}"
        )
    assert (status, "found no Dask scheduler at 127.0.0.1" in errors) == (2, True)
