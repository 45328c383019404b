"""Spreadsheets of alloys, treatments and tests."""
