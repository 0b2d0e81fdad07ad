"""Ways of ranking heads under control tasks, after Ma et al. (2023)."""
