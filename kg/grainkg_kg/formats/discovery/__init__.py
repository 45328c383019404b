"""Finding the samples among the files that a user names, and choosing the reader for each."""
