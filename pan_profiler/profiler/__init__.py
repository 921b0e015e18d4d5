"""Training, prediction and the model folder."""
