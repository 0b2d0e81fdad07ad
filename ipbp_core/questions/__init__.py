"""A question of one's own: which heads tell one set of word pairs from another."""
