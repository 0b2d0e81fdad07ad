"""Labels and terms are explained where they stand. These functions mark them, and `assets/explaining.js` shows them."""

from ipbp_dashboard.explanations.marking import explained, explained_label, label_attributes, label_list, vocabulary

__all__ = ["explained", "explained_label", "label_attributes", "label_list", "vocabulary"]
