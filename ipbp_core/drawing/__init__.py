"""Figures that need no browser: trees as SVG and LaTeX, and heatmaps as SVG."""
