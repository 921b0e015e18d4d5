"""PAN's own corpora."""
