"""Rows that the user has marked to be left out of the means."""

import re

import pandas as pd

from kg.readers.headings import parse_heading

_YES = r"x|y|yes|true|1|✓|✔|ja|oui|ok|valid|use|keep|good|pass(ed)?"
_NO = r"n|no|false|0|nein|non|nok|not ok|✗|✘|bad|fail(ed)?"
_DROPPING = r"(to_)?(exclude|omit|reject|ignore|discard|skip)\w*(_from_\w+)?|outlier|invalid"
_KEEPING = r"valid\w*|include\w*|use|used|keep|ok|accept\w*"
_SAYS_SO = re.compile(
    r"\b(exclude[d]?|excl\b|omit(ted)?|discard(ed)?|reject(ed)?|ignored?|invalid|not valid|leave out|left out"
    r"|(do not|don'?t|not) (used?|included?|count(ed)?))\b|^outlier$"
)
_DENIED = re.compile(
    r"\b(not|never|no|n't|dont)\b( \w+){0,2} (exclu|omit|discard|reject|ignor|invalid)|n't (exclu|omit|"
    r"discard|reject|ignor)"
)


def is_mark(heading: str) -> bool:
    """Whether a column is there to say which rows count."""
    return bool(re.fullmatch(f"{_DROPPING}|{_KEEPING}", parse_heading(heading).quantity))


def marked_rows(labels: pd.DataFrame) -> pd.Series:
    """Tell which rows a column such as `Exclude` or `Valid`, or the words of a comment, leave out."""
    marked = pd.Series(False, labels.index)
    for heading, column in labels.items():
        quantity = parse_heading(str(heading)).quantity
        if re.search("title|ref|source|doi", quantity):  # other people's words
            continue
        marked |= column.isin([text for text in column.unique().tolist() if text and _excludes(quantity, text.lower())])
    return marked


def _excludes(quantity: str, text: str) -> bool:
    if re.fullmatch(_DROPPING, quantity):
        return not re.fullmatch(f"{_NO}|keep|ok", text)
    if re.fullmatch(_KEEPING, quantity) and re.fullmatch(f"{_YES}|{_NO}", text):
        return bool(re.fullmatch(_NO, text))
    return bool(_SAYS_SO.search(text)) and not _DENIED.search(text)
