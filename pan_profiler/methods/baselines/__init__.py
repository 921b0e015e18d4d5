"""The papers' baselines that need no network."""
