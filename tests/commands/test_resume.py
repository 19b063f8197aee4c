import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import pytest

from skillbench import checkpoint, files, runs, training

RUN = (
    "run wsep TreeMaze --steps 4096 --quick --out run --threads 1 --set n_envs=16 --set width=16 --set rollout_steps=8"
)
FINISHED = {"result.json", "policy.safetensors", "report.html", "progress.csv"}


def assert_finished():
    assert {path.name for path in Path("run").iterdir()} == FINISHED
    assert json.loads(Path("run/result.json").read_text())["steps"] == 4096
    with Path("run/progress.csv").open() as log:
        assert [int(row["steps"]) for row in csv.DictReader(log)] == list(range(128, 4097, 128))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_goes_on_from_its_checkpoint(command, stop):
    code = (
        "import signal, sys; from skillbench import cli, training;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "training.CHECKPOINT_SECONDS, training._MOST_TIME_ON_CHECKPOINTS = 0, 1e9; sys.exit(cli.main())"
    )
    process = subprocess.Popen([sys.executable, "-c", code, *RUN.split()], stderr=subprocess.PIPE, text=True)
    while process.poll() is None and not Path("run/progress.csv").exists():
        time.sleep(0.002)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert not Path("run/result.json").exists()
    saved = checkpoint.read(Path("run", checkpoint.CHECKPOINT_FILE))[1]["steps"]
    assert saved > 0

    status, _, errors = command(f"{RUN} --seed 1")
    assert (status, "an unfinished run with seed 0" in errors) == (2, True)
    status, _, errors = command(RUN)
    assert (status, f"from step {saved:,}" in errors) == (0, True)
    assert_finished()


@pytest.mark.parametrize("name", sorted({*FINISHED, checkpoint.CHECKPOINT_FILE}))
def test_a_stop_in_the_middle_of_any_write_loses_nothing(command, monkeypatch, name):
    def fsync(descriptor):
        if list(Path("run").glob(f".{Path(name).stem}.*")):
            os.ftruncate(descriptor, 10)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "fsync", fsync)
        assert command(RUN)[0] == 130
    assert not Path("run", name).exists()
    Path("run").mkdir(exist_ok=True)
    Path("run/.other.skillbench-partial.json").write_text("{")  # what kill -9 would have left
    assert command(RUN)[0] == 0
    assert_finished()


def test_a_run_goes_on_that_began_before_a_setting_existed(command, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(runs, "evaluate", Mock(side_effect=KeyboardInterrupt))
        assert command(RUN)[0] == 130
    path = Path("run", checkpoint.CHECKPOINT_FILE)
    record, state = checkpoint.read(path)
    del record["identity"]["configuration"]["settings"]["local_noise"]
    checkpoint.write(path, record, state)
    assert "an unfinished run with local_noise False, not True" in command(f"{RUN} --set local_noise=true")[2]
    assert command(RUN)[0] == 0
    assert_finished()


def test_a_reward_that_is_not_finite_stops_the_run_and_keeps_the_checkpoint(command, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    Path("breaks.py").write_text(
        "from skillbench.agents.wsep import Wsep\n"
        "class Breaks(Wsep):\n"
        "    def transition_reward(self, batch):\n"
        "        return batch.skill[:, 0] / (self.steps < 1000)\n"
    )
    status, _, errors = command(RUN.replace("wsep", "breaks:Breaks"))
    assert (status, "at step 1,024 the rewards are not" in errors) == (1, True)
    assert checkpoint.read(Path("run", checkpoint.CHECKPOINT_FILE))[1]["steps"] < 1000
