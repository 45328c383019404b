"""Graph networks. Each holds a whole ensemble: weights and features have the member on their first axis."""
