"""What builds the bundled models. `make models` runs these, and the model cards describe them."""
