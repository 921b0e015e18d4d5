"""Matching a run with its truth, measures, significance and cross-validation."""
