"""The IPBP paper's baselines, variants and analyses."""
