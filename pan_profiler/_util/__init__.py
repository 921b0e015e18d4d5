"""Small helpers that know nothing of authors or models."""
