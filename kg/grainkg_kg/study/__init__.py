"""The study folder: settings, a record for each sample, and the sheets."""
