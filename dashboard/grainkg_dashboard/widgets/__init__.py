"""What several pages put on the screen: `show` has the output, and `choose` the controls."""
