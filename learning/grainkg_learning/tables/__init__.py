"""Models of an alloy table: composition, processing and microstructure as columns of a sheet."""
