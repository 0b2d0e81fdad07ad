"""A sweep fits a probe on every checkpoint of a training run, and keeps the scores and tables of each."""
