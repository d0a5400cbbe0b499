"""Turn users' files and objects into the model."""
