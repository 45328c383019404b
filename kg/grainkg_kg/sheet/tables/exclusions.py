"""Rows that the user has marked to be left out of the means, and comments that leave it in doubt."""

import re

import pandas as pd

from grainkg_kg.errors import listed
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.notices import notify
from grainkg_kg.sheet.tables.roles import is_comment

_TICK = r"x|✓|✔"
_YES = rf"{_TICK}|y|yes|true|1|ja|oui|ok|valid|use|keep|good|pass(ed)?"
_NO = r"n|no|false|0|nein|non|nok|not ok|✗|✘|bad|fail(ed)?"
_DROPPING = r"(to_)?(exclude|omit|reject|ignore|discard|skip)\w*(_from_\w+)?|outlier|invalid"
_KEEPING = r"valid\w*|include\w*|(used?|count(ed)?)(_(in|for)_\w+)?|keep|ok|accept\w*"

# A comment excludes its row only in a clause that is about the row itself, unlike "ignore first unloading".
_ROW = r"(?:(?:this|the|whole) )?(?:test|specimen|sample|result|value|row|point|map|scan|data|measurement|one|it)s?"
_VERB = (
    r"excluded?|excl|omit(?:ted)?|discard(?:ed)?|reject(?:ed)?|ignored?|invalid|not valid|leave out|left out|outlier"
    r"|(?:do not|don'?t|not) (?:be )?(?:used?|included?|count(?:ed)?|averaged?)|removed?(?= from)"
)
_EXCLUDING_CLAUSE = re.compile(
    rf"(?:{_ROW} )?(?:(?:please|so|to|is|was|be|been|has|should|must|therefore) )*(?:{_VERB})(?: {_ROW})?"
    r"(?: (?:from|in|for|because|as|due|since|by) .*)?|.* (?:exclude|omit|discard)|.* (?:and|"
    r"so) (?:was )?(?:excluded|discarded)"
)
_NEGATED = re.compile(r"(\b(not|never|no|dont)|n't)( \w+){0,2} (exclu|omit|discard|reject|ignor|invalid)")
_DOUBTFUL = re.compile(rf"\b(?:{_VERB})\b")
_OTHER_TEST = re.compile(r"(?i)\btested at\b|\bcompress|^[RTN]D$|^\d+ ?°C?$|\bstrain rate\b")


def is_exclusion_column(heading: str) -> bool:
    """Tell whether a column is there to say which rows count."""
    return bool(re.fullmatch(f"{_DROPPING}|{_KEEPING}", parse_heading(heading).quantity))


def find_excluded_rows(labels: pd.DataFrame, subject: str) -> pd.Series:
    """Tell which rows a column such as `Exclude` or `Valid`, or the words of a comment, leave out."""
    marked = pd.Series(False, labels.index)
    for heading, column in labels.items():
        quantity, texts = parse_heading(str(heading)).quantity, [text for text in column.unique().tolist() if text]
        if re.search("title|ref|source|doi", quantity):  # other people's words
            continue
        marked |= column.isin([text for text in texts if _excludes(quantity, text.lower())])
        if re.fullmatch(_KEEPING, quantity) and texts and all(re.fullmatch(_TICK, text.lower()) for text in texts):
            marked |= column == ""
    if len(lines := marked.index[marked]):
        cause = "marked to be excluded, so kept in the graph and left out of means and models"
        notify(subject, f"{cause}: {'line' if len(lines) == 1 else 'lines'} {listed(lines, 30)}")
    for heading in filter(is_comment, labels.columns):
        _report_doubtful_comments(labels[heading][~marked], subject)
    return marked


def _excludes(quantity: str, text: str) -> bool:
    if re.fullmatch(_DROPPING, quantity):
        return not re.fullmatch(f"{_NO}|keep|ok", text)
    if re.fullmatch(f"{_KEEPING}|status", quantity) and re.fullmatch(f"{_YES}|{_NO}", text):
        return bool(re.fullmatch(_NO, text))
    clauses = [clause.strip() for clause in re.split(r"[,;:.!()→>=]| [-–—]+ ?", text[:500])]
    return any(_EXCLUDING_CLAUSE.fullmatch(clause) and not _NEGATED.search(clause) for clause in clauses)


def _report_doubtful_comments(comments: pd.Series, subject: str) -> None:
    texts = comments.unique().tolist()
    doubtful = [text for text in texts if _DOUBTFUL.search(text.lower()) and not _NEGATED.search(text.lower())]
    if doubtful:
        cause = "a comment speaks of leaving something out, but not plainly of its row, which is counted"
        remedy = "To leave a row out, write 'exclude'; to leave one value out, delete it"
        notify(subject, f"{cause}: {_cite_comments(comments, doubtful)}", remedy)
    other_tests = [text for text in texts if _OTHER_TEST.search(text)]
    if other_tests and len(texts) > 1:
        cause = "a comment seems to name another test, but its row is averaged with the rest"
        remedy = "Give the direction, mode or temperature a column"
        notify(subject, f"{cause}: {_cite_comments(comments, other_tests)}", remedy)


def _cite_comments(comments: pd.Series, texts: list[str]) -> str:
    return listed((f"{text[:60]!r} (line {comments.index[comments == text][0]})" for text in texts[:6]), 5)
