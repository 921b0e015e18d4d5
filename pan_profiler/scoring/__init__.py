"""Measures, the official scores, and significance."""
