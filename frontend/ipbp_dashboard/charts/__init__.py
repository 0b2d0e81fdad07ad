"""What the figures of every page share. A figure is a pure function of API responses, and carries its own rows."""
