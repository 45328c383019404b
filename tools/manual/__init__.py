"""The scripts that make the manual's reference pages and pictures."""
