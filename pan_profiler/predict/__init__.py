"""The one prediction loop, the places where it runs, and what it leaves on disk."""
