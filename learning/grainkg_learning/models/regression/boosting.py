"""XGBoost, which on macOS installs without the OpenMP library that it needs."""

from typing import Any

from grainkg_kg.errors import GrainKGError


def xgboost_regressor(**options: Any) -> Any:
    """Make an `XGBRegressor`. The library is imported only now, since that is slow and may fail."""
    try:
        from xgboost import XGBRegressor
    except (ImportError, OSError, ValueError) as error:  # its own XGBoostError is a ValueError
        raise GrainKGError("XGBoost cannot be loaded. On macOS it needs OpenMP: run `brew install libomp`") from error
    return XGBRegressor(**options)
