"""From bytes to text."""


def decode(raw: bytes, *others: str) -> str | None:
    """Read bytes as UTF-8 if they are that, and otherwise in the likeliest of the other encodings that fits."""
    from charset_normalizer import from_bytes  # which most maps do without

    fitting = from_bytes(raw, cp_isolation=["utf_8", *others], threshold=1.0)
    return next((str(match) for match in sorted(fitting, key=lambda match: match.encoding != "utf_8")), None)
