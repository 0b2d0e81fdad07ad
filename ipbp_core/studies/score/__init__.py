"""The report card on minimal pairs, with every head on."""
