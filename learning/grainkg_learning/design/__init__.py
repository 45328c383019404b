"""Designing alloys from a table: comparing models, and suggesting what to make next."""
