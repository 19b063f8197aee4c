import io

import numpy as np
import pytest
from scipy.stats import entropy

from skillbench.polytope import examples, solve
from skillbench.report.geometry import figures


def drawn(figure, label):
    return next((artist for artist in figure.axes[0].get_children() if str(artist.get_label()).startswith(label)), None)


def distribution_at(places):
    top = places[:, 1] / np.sqrt(0.75)
    right = places[:, 0] - top / 2
    return np.column_stack([top, 1 - top - right, right])


def test_three_states_show_the_skills_and_the_kl_circle_where_they_are():
    mdp = examples.concyclic()
    skills = solve(mdp, "wsep")
    figure = figures(mdp, skills.occupancies, skills.weights)[0][2]
    assert distribution_at(np.array(drawn(figure, "skill").get_offsets())) == pytest.approx(skills.occupancies)
    radii = entropy(distribution_at(drawn(figure, "MISL").get_xydata()), np.ones((1, 3)), axis=1)
    assert radii == pytest.approx(entropy([0.6, 0.2, 0.2], [1, 1, 1]), abs=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "mdp",
    [
        examples.random(1),
        examples.random(2),
        examples.random(3, 1),
        examples.random(5, 1),
        examples.from_points([[0.5, 0.5, 0], [0.1, 0.9, 0]]),
        examples.random(),
        examples.random(3, 90),
        examples.random(30),
    ],
    ids=repr,
)
def test_any_mdp_is_drawn(mdp):
    skills = solve(mdp, "pwsep", 2)
    (_, _, polytope), (_, _, table) = figures(mdp, skills.occupancies, skills.weights)
    polytope.savefig(io.BytesIO(), dpi=20)
    assert len(drawn(polytope, "skill").get_offsets()) == len(skills.weights)
    assert (drawn(polytope, "vertex") is not None) == mdp.enumerable
    assert np.array(table.axes[0].images[0].get_array()) == pytest.approx(skills.occupancies)
