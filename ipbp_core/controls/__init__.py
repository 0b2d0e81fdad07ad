"""Head-ranking probes and control tasks, after Ma et al. (2023)."""
