"""Files for the programs that go on to large strains: DAMASK and VPSC."""
