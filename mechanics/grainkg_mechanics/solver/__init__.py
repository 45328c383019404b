"""The full-field solver. `loading.deform` is its way in.

Strains are small. Stresses are in MPa. A symmetric tensor is a Mandel vector: xx, yy, zz, then √2 times yz, xz and xy.
"""
