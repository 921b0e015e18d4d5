"""Cross-validation, repeats, training ratios and comparisons."""
