"""The jobs that `Study` and `Model` do, from a request to its result."""
