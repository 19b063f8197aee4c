"""DCG-ME: MAP-Elites with a descriptor-conditioned critic and a distilled actor (Faldor et al. 2023)."""
