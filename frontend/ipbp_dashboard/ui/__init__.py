"""The blocks, controls and wording that several pages share."""
