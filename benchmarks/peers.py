"""What SkillBench is timed against."""

from typing import Any

CORES = 2
NO_CONTACT_TERMS = {"include_cfrc_ext_in_observation": False, "contact_cost_weight": 0}
# Each peer is spared the contact forces, which our robots do not compute either.
TWINS = {
    "AntFeetContact": ("Ant-v5", NO_CONTACT_TERMS, {"use_contact_force": False}),
    "WalkerFeetContact": ("Walker2d-v5", {}, {}),
    "HumanoidFeetContact": ("Humanoid-v5", NO_CONTACT_TERMS, {"use_contact_force": False}),
}


def ratios(peer: float, *ours: float) -> list[Any]:
    return [peer, *(f"{rate:,.0f} ({rate / peer:.1f}x)" for rate in ours)]
