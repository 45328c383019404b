"""What many files say of themselves, kept so that a command need not open each of them again."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from grainkg_kg._runtime.files import write_text
from grainkg_kg.errors import GrainKGError, MissingFileError

CACHE_FOLDER = ".cache"

_VERSION = 1  # raise it whenever a reader comes to return something else
# The index is rewritten only once so much had to be read, so that adding one file does not rewrite all of it.
_FILES_WORTH_WRITING, _BYTES_WORTH_WRITING = 20, 50 << 20


class Indexed(NamedTuple):
    """What was read from each sound file, and what is wrong with each of the others."""

    sound: dict[Path, Any]
    faults: dict[Path, GrainKGError]


class FileIndex:
    """The JSON values that `read` gives for each file. A file is read again when its size or time changes."""

    def __init__(self, study: Path, name: str, read: Callable[[Path], Any]) -> None:
        self._file, self._read = study / CACHE_FOLDER / f"{name}-{_VERSION}.json", read
        self._entries: dict[str, list[Any]] | None = None
        self._unwritten_files = self._unwritten_bytes = 0

    def of(self, paths: Iterable[Path]) -> Indexed:
        """Read these files, which are all that the index is to keep. Do not change the values in place."""
        known, entries, indexed = self._stored() if self._entries is None else self._entries, {}, Indexed({}, {})
        for path in paths:
            key = "/".join(path.parts[-2:])
            try:
                stat = path.stat()
                stamp = [stat.st_size, stat.st_mtime_ns, stat.st_ino]
                if (entry := known.get(key)) is None or entry[0] != stamp:
                    entry = [stamp, self._read(path)]
                    self._unwritten_files += 1
                    self._unwritten_bytes += stat.st_size
            except (FileNotFoundError, MissingFileError):  # another command has just removed it
                continue
            except GrainKGError as error:
                indexed.faults[path] = error
            else:
                entries[key], indexed.sound[path] = entry, entry[1]
        self._entries = entries
        if self._unwritten_files >= _FILES_WORTH_WRITING or self._unwritten_bytes >= _BYTES_WORTH_WRITING:
            self._unwritten_files = self._unwritten_bytes = 0
            with suppress(OSError, GrainKGError):  # a study that cannot be written to can still be read
                write_text(self._file, json.dumps(entries))
        return indexed

    def _stored(self) -> dict[str, list[Any]]:
        with suppress(OSError, ValueError, TypeError):
            return {key: [stamp, value] for key, (stamp, value) in dict(json.loads(self._file.read_bytes())).items()}
        return {}
