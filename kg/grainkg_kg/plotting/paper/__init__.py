"""Figures that set conditions side by side, at the widths of a journal's columns. Their captions are kept apart."""
