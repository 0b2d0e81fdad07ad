"""Two or more probes side by side, of any architectures."""
