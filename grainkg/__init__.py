"""From EBSD maps to a knowledge graph of grains, and to property predictions.

A study is made, filled and learned from like this::

    study = grainkg.Study.create("az31")
    study.ingest("maps", sheet="tests.xlsx")
    model = study.train("yield_MPa")
    model.predict("new_map.ctf")
"""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported on first use, so that `grainkg --help` answers at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
