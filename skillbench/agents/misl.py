"""`misl`: DIAYN's reward plus state entropy, without which skills stay near the start (geometry paper, figure 7a)."""

from skillbench.agents.diayn import Diayn


class Misl(Diayn):
    tuned = {
        "control": {"state_entropy": 1.0},
        "AntXY": {"state_entropy": 1.0},
        "TreeMaze": {"state_entropy": 10.0},
    }
