"""The blocks, widgets and wording that several pages share."""
