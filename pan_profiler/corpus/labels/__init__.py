"""Labels: where they are kept, and what their cells mean."""
