"""The public names that the other packages define, since `lazy_loader` can only import from inside this one.

They are grouped by the cost of importing them, so that analysing a map never waits for pandas, matplotlib or torch.
"""
