"""Pure functions from API responses to plotly figures."""
