# run.py does the work, so that a machine with no make can do the same.
PYTHON ?= python3

.PHONY: demo test lint install

demo test lint install:
	$(PYTHON) run.py $@
