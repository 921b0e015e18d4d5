"""The model folder: its manifest and weight files, choosing an entry, and an opened predictor."""
