"""These are pure functions from API responses to plotly figures, each of which carries its own rows."""
