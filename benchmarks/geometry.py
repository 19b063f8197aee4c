"""Times the exact geometry on random MDPs, or redraws the pictures of docs/geometry.md.

python benchmarks/geometry.py            # small MDPs
python benchmarks/geometry.py --large    # also at the vertex limit and at 200 states; takes minutes
python benchmarks/geometry.py --pictures docs/images
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from skillbench import polytope
from skillbench.evaluation import exact
from skillbench.polytope import examples

# States, actions, the job, the number of skills, and whether the cost is a distance along a line, not the unit cost.
Case = tuple[int, int, str, int | None, bool]
JOBS = ("vertices", *polytope.SOLVERS)
SMALL: list[Case] = [(states, 3, job, None, False) for states in (4, 6) for job in JOBS]
LARGE: list[Case] = [
    *[(6, 3, job, None, True) for job in ("wsep", "awd", "pwsep")],
    *[(8, 3, job, None, False) for job in JOBS],
    (13, 2, "vertices", None, False),
    (200, 4, "score", 100, False),
    (200, 4, "pwsep", 8, False),
    (200, 4, "pwsep", 4, True),
]


def run(case: Case, seed: int) -> str:
    """One row of the table. Its time includes the vertices and any library that loads on first use."""
    states, actions, job, n_skills, on_line = case
    mdp = examples.random(states, actions, seed)
    cost = np.abs(np.arange(states)[:, None] - np.arange(states)) if on_line else None
    start = time.process_time()
    if job == "vertices":
        outcome = f"{len(mdp.vertices())} vertices"
    elif job == "score":
        policies = np.random.default_rng(seed).dirichlet(np.ones(actions), (n_skills, states))
        outcome = f"{len(exact.score(exact.measure(mdp, policies), mdp))} scores of {n_skills} skills"
    else:
        skills = polytope.solve(mdp, job, n_skills, cost)
        outcome = f"{len(skills.weights)} skills, {'exhaustive' if skills.exhaustive else 'local search'}"
    seconds = time.process_time() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    cells = (states, actions, job, "line" if on_line else "unit", outcome, f"{seconds:.2f}", f"{megabytes:.0f}")
    return f"| {' | '.join(map(str, cells))} |"


def print_table(cases: list[Case], seed: int) -> None:
    print("| States | Actions | Job | Cost | Result | CPU seconds | Peak MB |\n|---|---|---|---|---|---|---|")
    # A new process for each case, so that no peak of memory and no import carries over to the next.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for case in cases:
            print(pool.submit(run, case, seed).result(), flush=True)


def draw_pictures(folder: Path) -> None:
    from skillbench.report.geometry import figures

    triangle, concyclic, random = examples.triangle(), examples.concyclic(), examples.random()
    bunched = concyclic.vertices()[[0, 3, 4]]
    solved = {
        "triangle-misl": (triangle, polytope.solve(triangle, "misl")),
        "triangle-wsep": (triangle, polytope.solve(triangle, "wsep")),
        "concyclic-spread": (concyclic, polytope.solve(concyclic, "lsepin")),
        "concyclic-bunched": (concyclic, polytope.solve(examples.from_points(bunched), "misl")),
        "random-wsep": (random, polytope.solve(random, "wsep", 6)),
        "random-pwsep": (random, polytope.solve(random, "pwsep", 6)),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, (mdp, skills) in solved.items():
        _, _, figure = figures(mdp, skills.occupancies, skills.weights)[0]
        figure.savefig(folder / f"geometry-{name}.png", dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--large", action="store_true", help="add the large MDPs")
    parser.add_argument("--seed", type=int, default=0, help="of the random MDPs")
    parser.add_argument("--pictures", type=Path, metavar="FOLDER", help="draw the pictures there, and time nothing")
    options = parser.parse_args()
    if options.pictures:
        draw_pictures(options.pictures)
    else:
        print_table(SMALL + LARGE if options.large else SMALL, options.seed)


if __name__ == "__main__":
    main()
