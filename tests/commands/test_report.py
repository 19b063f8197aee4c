import numpy as np
import pytest

import skillbench
from skillbench.report import control, render
from skillbench.results import Result
from skillbench.skills import Box

HOSTILE = "<img src=x onerror=alert(1)> & <b>{{ 7 * 7 }}</b>"


@pytest.mark.parametrize(
    ("name", "titles"),
    [
        (
            "servo-AntVelocity",
            {
                "Learning curve",
                "Distance profile",
                "Performance profile",
                "Distance heatmap",
                "Performance heatmap",
                "Foot-falls",
            },
        ),
        ("wsep-AntXY-sac", {"Trajectories", "Separability"}),
        ("pwsep-PolytopeGrid", set()),
    ],
)
def test_the_page_opens_offline_and_keeps_names_as_text(browser, root, tmp_path, name, titles):
    folder = root / "tests" / "stored" / "format-1" / name
    result = Result.read(folder / "result.json").model_copy(update={"agent": HOSTILE})
    path = tmp_path / "report.html"
    path.write_text(render(result, skillbench.load(folder)), encoding="utf-8")

    page, requests, complaints = browser.new_page(offline=True, viewport={"width": 420, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(path.as_uri())
    assert (requests, complaints) == ([path.as_uri()], [])
    assert page.inner_text("h1") == f"{HOSTILE} on {result.task}"
    assert titles <= set(page.locator("h2").all_inner_texts())
    assert min(page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")) > 300
    assert page.evaluate("document.documentElement.scrollWidth") <= 420
    shown = [float(text.replace(",", "")) for text in page.locator("#scores .number").all_inner_texts()]
    assert shown == pytest.approx(list(result.scores.values()), rel=1e-3)


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_a_heatmap_puts_each_skill_where_its_axes_say(size):
    space = Box([0] * size, [1] * size, 3)
    code = space.grid() @ 10.0 ** np.arange(size)
    _, (axes,) = control.new_figure()
    sheet = np.asarray(control._box_image(axes, space, code, {}).get_array())
    base = code.min()
    across = {1: 1, 2: 1, 3: 100, 4: 100}[size]  # the feature that changes between neighbouring columns
    assert sheet[0, :2] == pytest.approx([base, base + across / 3])
    assert sheet[0, -1] == pytest.approx(base + 2 / 3 * (1 + 100 * (size > 2)))
    assert sheet[-1, 0] == pytest.approx(base + 2 / 3 * (10 * (size > 1) + 1000 * (size > 3)))
