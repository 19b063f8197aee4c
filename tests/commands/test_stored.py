"""Stored policies and results. Those in tests/stored were written by released formats, and must open for good."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

import skillbench
from skillbench import tensorfile
from skillbench.evaluation import score
from skillbench.policy import Runner
from skillbench.results import Result

ACTING = ["servo-AntVelocity", "servo-WalkerFeetContact", "wsep-AntXY-sac", "scopa-HumanoidJump", "random-TreeMaze"]
ACTING += ["servo-AntFeetContact", "servo-HumanoidFeetContact", "servo-HumanoidAngle"]  # one for each other symmetry
ACTING += ["smerl-WalkerFeetContact", "dcg-me-AntVelocity"]


@pytest.fixture(scope="module")
def stored(root):
    return root / "tests" / "stored" / "format-1"


@pytest.mark.parametrize("name", [*ACTING, "pwsep-PolytopeGrid"])
def test_a_stored_result_opens_whole_and_its_scores_recompute(stored, name):
    path = stored / name / "result.json"
    result = Result.read(path)
    assert result.model_dump() == json.loads(path.read_text())
    assert score(result.protocol, result.measurements, result.task) == pytest.approx(result.scores)
    assert skillbench.load(stored / name).training["configuration"] == result.configuration


@pytest.mark.parametrize("name", ACTING)
def test_a_stored_policy_gives_the_actions_it_gave(stored, name):
    recorded, runner = np.load(stored / name / "actions.npz"), Runner(skillbench.load(stored / name), seed=0)
    steps = zip(*(recorded[key] for key in ("observation", "skill", "features", "starts")), strict=True)
    np.testing.assert_allclose([runner(*step) for step in steps], recorded["action"], atol=1e-4)


def test_stored_tabular_skills_score_what_they_scored(stored):
    folder = stored / "pwsep-PolytopeGrid"
    scores = skillbench.evaluate(skillbench.load(folder), "PolytopeGrid").scores
    assert scores == pytest.approx(Result.read(folder / "result.json").scores)


def test_a_run_that_an_earlier_release_finished_is_known_as_finished(command, root):
    shutil.copytree(root / "leaderboards/entries/metra/TreeMaze/seed-0", "run")
    assert "haste" not in Result.read(Path("run/result.json")).configuration["settings"]
    status, _, said = command("run metra TreeMaze --out run")
    assert (status, "already holds this run" in said) == (0, True)
    assert "haste 0.0, not 2.0" in command("run metra TreeMaze --set haste=2 --out run")[2]


def test_a_new_process_loads_and_scores_a_policy_without_unpickling_or_torch(stored):
    folder = stored / "servo-AntVelocity"
    code = f"""
import pickle, sys
pickle.load = pickle.loads = None
sys.addaudithook(lambda event, _: event == "pickle.find_class" and sys.exit("unpickled"))
import skillbench
print(skillbench.evaluate(skillbench.load({str(folder)!r}), "AntVelocity", quick=True).scores["distance"])
assert "torch" not in sys.modules
"""
    here = skillbench.evaluate(skillbench.load(folder), "AntVelocity", quick=True)
    assert float(subprocess.check_output([sys.executable, "-c", code])) == here.scores["distance"]


@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7), cut=st.booleans())
def test_any_damage_to_a_policy_file_is_noticed(stored, tmp_path_factory, place, bit, cut):
    data = bytearray((stored / "servo-AntVelocity" / "policy.safetensors").read_bytes())
    index = int(place * len(data))
    data[index] ^= 1 << bit
    path = tmp_path_factory.getbasetemp() / "damaged.safetensors"
    path.write_bytes(data[:index] if cut else data)
    with pytest.raises(skillbench.InputError, match=r"damaged\.safetensors"):
        skillbench.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, arrays: header.update(format=2), "format 2.*upgrade"),
        (lambda header, arrays: arrays.pop("bias_1"), "do not make a policy"),
        (lambda header, arrays: arrays.update(weight_1=np.zeros((3, 3))), "do not make a policy"),
        (lambda header, arrays: arrays.update(bias_0=arrays["bias_0"] * np.nan), "not finite"),
    ],
)
def test_a_well_formed_file_that_is_no_policy_is_refused(stored, tmp_path, change, message):
    header, arrays = tensorfile.read(stored / "servo-AntVelocity" / "policy.safetensors")
    change(header, arrays)
    tensorfile.write(tmp_path / "policy.safetensors", header, arrays)
    with pytest.raises(skillbench.InputError, match=message):
        skillbench.load(tmp_path)


def test_anothers_safetensors_file_is_refused(tmp_path):
    safetensors.numpy.save_file({"weight": np.zeros(3)}, tmp_path / "model.safetensors")
    with pytest.raises(skillbench.InputError, match="not written by SkillBench"):
        skillbench.load(tmp_path / "model.safetensors")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"diverged": 0', '"diverged": NaN', "NaN is not a finite"),
        ('"diverged": 0', '"diverged": 1e999', "1e999 is not a finite"),
        ('"diverged": 0', '"diverged": "none"', "diverged: input should be"),
        ('"format": 1', '"format": 2', "format 2"),
        ("\n}\n", "", "not valid JSON"),
    ],
)
def test_a_bad_result_is_refused_by_name(stored, tmp_path, old, new, message):
    path = tmp_path / "result.json"
    path.write_text((stored / "random-TreeMaze" / "result.json").read_text().replace(old, new))
    with pytest.raises(skillbench.InputError, match=message):
        Result.read(path)


def test_a_result_saved_on_windows_reads_the_same(stored, tmp_path):
    original, path = stored / "random-TreeMaze" / "result.json", tmp_path / "result.json"
    path.write_text(original.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert Result.read(path) == Result.read(original)
