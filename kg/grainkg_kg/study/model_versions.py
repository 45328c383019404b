"""Which of a study's models are in use."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from grainkg_kg._runtime.files import write_text
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.models import model_folders, read_card

_FILE = "models/registry.json"


@dataclass
class ModelVersions:
    """`promoted` is the versions that have been put to use and not rolled back. The last is current, if none is pinned.

    Models of the same targets are one job, and the last of them is that job's champion.
    """

    folder: StudyFolder
    versions: dict[int, Path]
    promoted: list[int] = field(default_factory=list)
    pinned: int | None = None

    @classmethod
    def of(cls, folder: StudyFolder) -> "ModelVersions":
        versions = model_folders(folder)
        if not (path := folder.path / _FILE).exists():
            return cls(folder, versions, list(versions))
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            promoted, pinned = [n for n in stored["promoted"] if n in versions], stored["pinned"]
            return cls(folder, versions, promoted or list(versions), pinned if pinned in versions else None)
        except (ValueError, KeyError, TypeError) as error:
            raise GrainKGError(f"{path} is damaged. Delete it, and the newest model will be current") from error

    @cached_property
    def jobs(self) -> dict[int, frozenset[str]]:
        """The sheet's columns that each version predicts, however they were spelled when it was trained."""
        targets = {version: read_card(path)["targets"] for version, path in self.versions.items()}
        if len({name for names in targets.values() for name in names}) == 1:  # which spares reading the sheet
            return {version: frozenset(names) for version, names in targets.items()}
        return {version: frozenset(map(self.column_of, names)) for version, names in targets.items()}

    def column_of(self, target: str) -> str:
        """Return what all the spellings of a target share. Its column may have left the study, or be a grain's."""
        return (self.folder.sheet([]).match_column(target) or target).casefold()

    @property
    def current(self) -> int | None:
        return self.pinned or (self.promoted[-1] if self.promoted else None)

    @property
    def champions(self) -> list[int]:
        in_use = [*self.promoted, self.pinned] if self.pinned else self.promoted
        return list({self.jobs[version]: version for version in in_use}.values())

    @property
    def calibrated(self) -> int | None:
        """The pinned or else the newest model in use that has calibrated strengths."""
        in_use = [version for version in [self.pinned, *reversed(self.promoted)] if version in self.champions]
        return next(
            (version for version in in_use if version and read_card(self.versions[version]).get("calibration")), None
        )

    def status(self, version: int) -> str:
        """Say in a word or two what a version is to the study."""
        if version == self.current:
            return "pinned" if self.pinned else "current"
        if version in self.champions:
            return "best for its targets"
        return "replaced" if version in self.promoted else "not in use"

    def resolve(self, version: int | None) -> int:
        """Check that the version exists and return it, or for None the current one."""
        if self.current is None:
            raise GrainKGError("the study has no model yet. Train one first")
        if version is not None and version not in self.versions:
            raise GrainKGError(f"the study has no model {version}. It has: {listed(self.versions)}")
        return version or self.current

    def promote(self, version: int, over: int | None = None) -> None:
        """Make it current; or put it in the place of `over`, which leaves another job's model current."""
        others = [other for other in self.promoted if other != version]
        place = others.index(over) + 1 if over in others else len(others)
        self.promoted = [*others[:place], version, *others[place:]]

    def roll_back(self) -> None:
        """Retire the current model for the one before it, of the same targets if there is one."""
        current = self.resolve(None)
        if self.pinned:
            raise GrainKGError(f"model {current} is pinned. Unpin it first")
        if len(self.promoted) < 2:
            raise GrainKGError(f"model {current} is the first that was in use, so there is nothing to go back to")
        self.promoted.pop()
        for earlier in [other for other in self.promoted if self.jobs[other] == self.jobs[current]][-1:]:
            self.promote(earlier)


@contextmanager
def changing_versions(folder: StudyFolder) -> Iterator[ModelVersions]:
    """Yield the registry under its lock, and save it afterwards."""
    with folder.locked("models"):
        yield (registry := ModelVersions.of(folder))
        write_text(folder.path / _FILE, json.dumps({"promoted": registry.promoted, "pinned": registry.pinned}))
