"""The trained policies that come with the package."""

import runpy
from pathlib import Path

import imageio.v3 as imageio

import skillbench
from skillbench import storage


def test_they_are_the_best_reference_entries(root):
    best = runpy.run_path(str(root / "agents/ship.py"))["best_policies"]()
    shipped = {path.stem: path.read_bytes() for path in storage.SHIPPED.iterdir()}
    assert shipped == {task: path.read_bytes() for task, path in best.items()}


def test_play_shows_a_walking_robot_with_no_training(command):
    assert command("play --seconds 0.2 --skill 0.4,0.4")[:2] == (0, "skills.gif\n")
    frames = imageio.imread("skills.gif", index=None)
    assert (frames[0] != frames[-1]).any()
    scores = skillbench.evaluate(skillbench.load("walkerfeetcontact"), "WalkerFeetContact", quick=True).scores
    assert scores["performance"] > 2000


def test_a_folder_comes_before_a_task_of_its_name(command):
    assert "These come trained: " in command("play PolytopeGrid")[2]
    Path("TreeMaze").mkdir()
    assert "TreeMaze has no policy.safetensors" in command("play TreeMaze")[2]
