"""Each kind of study has its page here, and `parts` holds what those pages share."""
