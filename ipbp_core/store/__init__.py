"""What is kept on disk: probes, the shelves of texts, pairs and treebanks, and their migrations."""
