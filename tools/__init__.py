"""Programs for those who work on grainkg. They are not part of the wheel."""
