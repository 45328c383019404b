"""The version of the analysis that turns a map into grains and descriptors.

Raise it whenever the same map and settings would give other numbers. Stored samples are then redone.
"""

# What each version changed, in words that follow "The analysis now".
_CHANGES = {
    2: (
        "takes the frame from the file and checks it against the twins",
        "gives boundaries their true length, not that of a staircase",
        "finds each twin's parent, and leaves twins out of the ASTM numbers",
        "judges the recrystallised share apart from texture",
        "takes slip systems from the space group",
    ),
    3: ("adds KAM, GROD, GND density, band contrast, the texture index and named texture components",),
}

ANALYSIS_VERSION = max(_CHANGES)
SAME_GRAINS_SINCE = 2  # later versions only add columns and descriptors, so models of this one still hold


def changes_since(version: int) -> str:
    """Say in one sentence how today's analysis differs from that version."""
    changes = [change for number, of_version in _CHANGES.items() if number > version for change in of_version]
    return f"The analysis now {'; '.join(changes)}."
