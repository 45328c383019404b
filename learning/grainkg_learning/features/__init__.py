"""What models see of a row. Each set of features has a name and a version, listed in `sets`."""
