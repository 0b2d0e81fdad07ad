"""What the table of mutual information shows as a whole: the heads that stand out, and orders to read it in."""
