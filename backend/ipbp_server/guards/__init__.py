"""What stands in front of the routes: access checks, limits and the log."""
