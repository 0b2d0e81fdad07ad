"""How few heads are enough: accuracy when all others are left out of the probe, with no refit."""
