"""What models see of a microstructure. Nothing here changes when a crystal is described by an equivalent orientation."""
