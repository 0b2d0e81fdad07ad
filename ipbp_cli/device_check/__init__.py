"""`ipbp check-device`: the same work on a device and on the CPU."""
