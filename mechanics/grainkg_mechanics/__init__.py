"""How a microstructure deforms: crystal plasticity, solved on a grid by fast Fourier transforms."""
