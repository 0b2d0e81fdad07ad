"""The page that cuts a construction."""
