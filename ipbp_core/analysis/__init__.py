"""What a fitted probe shows with no model: heads, depth and comparisons."""
