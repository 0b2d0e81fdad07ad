"""The use map: how far a model's predictions move when a label's arcs are cut in one head."""
