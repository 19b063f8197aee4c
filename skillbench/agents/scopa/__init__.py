"""SCOPA: one objective, trained in a world model as in its paper, or on PPO."""
