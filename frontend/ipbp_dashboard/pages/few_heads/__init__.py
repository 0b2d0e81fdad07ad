"""The study of few heads has no tab. It has a card on the Accuracy page, and one on the Depth page."""
