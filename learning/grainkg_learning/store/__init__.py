"""A trained model, its card, and their files."""
