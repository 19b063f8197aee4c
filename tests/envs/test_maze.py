import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import skillbench
from skillbench.envs.layout import TREE, Layout
from skillbench.envs.maze import Maze

# Two floors meet at a corner alone, at (0.5, -1.5); the way between them leads round the outside.
CORNER = "S...\n.##.\n#...\n####"


def move(start, action, layout=TREE):
    maze = Maze(1, 1, layout=layout)
    maze._position[:, 0] = start
    maze.advance(np.array([action], dtype=np.float32))
    return maze.observe()[0][0].tolist()


@pytest.mark.parametrize(
    ("start", "action", "end"),
    [
        ((0, 0), (0.1, -0.9), (0.1, -0.9)),
        ((0, 0), (0, -5), (0, -0.95)),  # clipped
        ((0, 0), (0.9, 0), (0.49, 0)),  # stops short
        ((0, 0), (0.9, -0.9), (0.49, -0.9)),  # slides
        ((0, 0), (-0.9, 0.9), (-0.49, 0.49)),  # into a corner
        ((0, -1.4), (0.9, -0.9), (0.9, -2.3)),  # clears the corner, so turns it
        ((0.4, -1), (0.9, -0.9), (0.49, -1.9)),  # meets the wall first, so does not
    ],
)
def test_moves_worked_by_hand(start, action, end):
    assert move(start, action) == pytest.approx(end, abs=1e-6)


def test_an_exact_diagonal_does_not_slip_through_a_corner():
    assert move((0, -1), (0.9, -0.9), CORNER) == pytest.approx((0.49, -1.49))


@given(st.integers(0, 2**32), st.sampled_from([TREE, CORNER, "...\n.S.\n.#."]), st.booleans())
def test_no_move_passes_through_a_wall_or_corner(seed, drawing, on_a_lattice):
    rng, layout = np.random.default_rng(seed), Layout(drawing)
    maze = Maze(256, 1, layout=drawing)
    cells = np.argwhere(layout.free) - layout.origin
    offset = rng.integers(-3, 4, (256, 2)) / 8 if on_a_lattice else rng.uniform(-0.499, 0.499, (256, 2))
    maze._position[:] = (cells[rng.integers(len(cells), size=256)] + offset).T
    for _ in range(15):
        action = rng.integers(-7, 8, (256, 2)) / 8 if on_a_lattice else rng.uniform(-1.2, 1.2, (256, 2))
        before = maze.observe()[0].astype(float)
        maze.advance(action)
        after = maze.observe()[0].astype(float)
        (x0, y0), (x1, y1) = layout.cell(before), layout.cell(after)
        assert layout.free[x1, y1].all()
        assert (layout.free[x0, y1] | layout.free[x1, y0]).all()
        assert np.abs(after - before).max() <= 0.95 + 1e-6
        if not on_a_lattice:  # a move that was not deflected runs over floor all the way, and no clear one is deflected
            line = before + np.linspace(0, 1, 60)[:, None, None] * action.clip(-0.95, 0.95)
            whole = np.isclose(after, line[-1], atol=1e-5).all(axis=1)
            assert layout.free[layout.cell(line)].all(axis=0)[whole].all()
            (x2, y2) = layout.cell(line[-1])
            assert whole[layout.free[x2, y2] & layout.free[x0, y2] & layout.free[x2, y0]].all()


def test_starts_fill_the_stated_square():
    starts = gym.make_vec("SkillBench/TreeMaze-v0", 500).reset(seed=0)[0]
    np.testing.assert_allclose([starts.min(axis=0), starts.max(axis=0)], [[-0.45] * 2, [0.45] * 2], atol=0.01)


def test_the_trees_dead_ends_are_twelve_cells_from_the_start():
    layout = Layout(TREE)
    assert layout.goals.tolist() == [[-6, -6], [-2, -6], [2, -6], [6, -6]]
    assert [layout.corridor_distance(np.zeros(2), goal) for goal in layout.goals] == [12] * 4
    assert layout.corridor_distance(np.array([-2.3, -5.8]), np.array([2, -6])) == 20


def test_a_room_with_no_dead_end_has_its_farthest_cells_as_goals():
    assert Layout("S..\n...").goals.tolist() == [[2, -1]]


@pytest.mark.parametrize(
    "variant",
    [
        TREE.replace("\n", "\r\n"),
        TREE.replace("\n", "\n    "),
        TREE.replace("\n", " \n\t"),
        TREE + "\n\n  \n",
        "\ufeff" + TREE.strip(),
    ],
)
def test_a_layout_reads_the_same_however_it_was_saved(variant):
    np.testing.assert_equal(vars(Layout(variant)), vars(Layout(TREE)))


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("...", "no start"),
        ("", "no start"),
        ("S.S", "2 starts"),
        ("S.#\n###\n#..", "cut in two: no path leads from S to row 3, column 2"),
        ("S#\n#.", "cut in two"),
        ("S..\n..", "row 2 of the layout has 2 cells"),
        ("S.x", "'x' at row 1, column 3"),
        ("#S#", "no floor"),
        ("S" + "." * 128, "limit of 128"),
        (["S."], "one string"),
    ],
)
def test_a_bad_layout_says_what_is_wrong(layout, message):
    with pytest.raises(skillbench.InputError, match=message):
        gym.make("SkillBench/TreeMaze-v0", layout=layout)
