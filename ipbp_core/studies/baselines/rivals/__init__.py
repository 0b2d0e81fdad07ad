"""The probes that the field uses, and the joint estimator on other inputs than attention."""
