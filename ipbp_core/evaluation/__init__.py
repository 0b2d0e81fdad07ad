"""Predicted trees against gold ones, and the statistics that say how sure a figure is."""
