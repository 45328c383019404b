"""The machinery under everything else: files, workers, compilation and bounded memory."""
