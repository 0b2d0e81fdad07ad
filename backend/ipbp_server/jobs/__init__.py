"""Long work, kept in SQLite and done in a process of its own."""
