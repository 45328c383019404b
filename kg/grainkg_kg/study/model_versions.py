"""Which of a study's models are in use."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from grainkg_kg._runtime.files import write_text
from grainkg_kg.errors import DamagedFileError, GrainKGError, listed
from grainkg_kg.progress import log
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.models import CARD, card_summary, damaged_card, model_folders


@dataclass
class ModelVersions:
    """`promoted` is the versions that have been put to use and not rolled back. The last is current, if none is pinned.

    Models of the same targets are one job, and the last of them is that job's champion.
    """

    folder: StudyFolder
    versions: dict[int, Path]  # those whose cards can be read
    summaries: dict[int, dict[str, Any]]
    unreadable: dict[int, GrainKGError]
    promoted: list[int] = field(default_factory=list)
    rejected: list[int] = field(default_factory=list)  # those that retraining made and never promoted
    pinned: int | None = None
    is_damaged: bool = False

    @classmethod
    def of(cls, folder: StudyFolder) -> "ModelVersions":
        """Read the study's models and its registry of them."""
        paths = model_folders(folder)
        cards = folder.index("cards", card_summary).of(path / CARD for path in paths.values())
        summaries = {int(card.parent.name): summary for card, summary in cards.sound.items()}
        unreadable = {
            version: cards.faults.get(path / CARD) or damaged_card(path)
            for version, path in paths.items()
            if version not in summaries and path.exists()
        }
        folder.warn_of({paths[version]: fault for version, fault in unreadable.items()})
        registry = cls(folder, {version: paths[version] for version in summaries}, summaries, unreadable, [*summaries])
        try:
            stored = json.loads(registry.path.read_text(encoding="utf-8"))
            registry.promoted = [version for version in stored["promoted"] if version in paths] or registry.promoted
            registry.rejected = [version for version in stored.get("rejected", []) if version in paths]
            registry.pinned = stored["pinned"] if stored["pinned"] in paths else None
        except FileNotFoundError:
            pass
        except (ValueError, KeyError, TypeError):
            registry.is_damaged = True
        return registry

    @property
    def path(self) -> Path:
        return self.folder.path / "models" / "registry.json"

    @cached_property
    def jobs(self) -> dict[int, frozenset[str]]:
        """The sheet's columns that each version predicts, however they were spelled when it was trained."""
        targets = {version: summary["targets"] for version, summary in self.summaries.items()}
        if len({name for names in targets.values() for name in names}) == 1:  # which spares reading the sheet
            return {version: frozenset(names) for version, names in targets.items()}
        column_of = cache(self.column_of)
        return {version: frozenset(map(column_of, names)) for version, names in targets.items()}

    def column_of(self, target: str) -> str:
        """Return what all the spellings of a target share. Its column may have left the study, or be a grain's."""
        return (self.folder.sheet([]).match_column(target) or target).casefold()

    @property
    def current(self) -> int | None:
        return self.pinned or (self.promoted[-1] if self.promoted else None)

    @property
    def champions(self) -> list[int]:
        in_use = [*self.promoted, self.pinned] if self.pinned else self.promoted
        return list({self.jobs[version]: version for version in in_use if version in self.jobs}.values())

    @property
    def calibrated(self) -> int | None:
        """The pinned or else the newest model in use that has calibrated strengths."""
        calibrated = {version for version in self.champions if self.summaries[version]["calibrated"]}
        return next((version for version in [self.pinned, *reversed(self.promoted)] if version in calibrated), None)

    def status(self, version: int) -> str:
        """Say in a word or two what a version is to the study."""
        if version == self.current:
            return "pinned" if self.pinned else "current"
        if version in self.champions:
            return "best for its targets"
        return "replaced" if version in self.promoted else "not in use"

    def resolve(self, version: int | None) -> int:
        """Check that the version exists and return it, or for None the current one."""
        if self.is_damaged and version is None:
            raise DamagedFileError(f"{self.path} is damaged. Run `repair` to mend the study")
        if fault := self.unreadable.get(version or self.current or 0):
            raise fault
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
        self.rejected = [other for other in self.rejected if other != version]

    def surplus(self, kept: int) -> list[int]:
        """List the rejected versions but for the newest `kept` of each job."""
        by_job = defaultdict(list)
        for version in sorted(n for n in self.rejected if n in self.jobs and n != self.pinned):
            by_job[self.jobs[version]].append(version)
        return [version for versions in by_job.values() for version in versions[:-kept]]

    def roll_back(self) -> None:
        """Retire the current model for the one before it, of the same targets if there is one."""
        current = self.resolve(None)
        if self.pinned:
            raise GrainKGError(f"model {current} is pinned. Unpin it first")
        if len(self.promoted) < 2:
            raise GrainKGError(f"model {current} is the first that was in use, so there is nothing to go back to")
        self.promoted.pop()
        for earlier in [other for other in self.promoted if self.jobs.get(other) == self.jobs[current]][-1:]:
            self.promote(earlier)


@contextmanager
def changing_versions(folder: StudyFolder) -> Iterator[ModelVersions]:
    """Yield the registry under its lock, and save it afterwards."""
    with folder.locked("models"):
        if (registry := ModelVersions.of(folder)).is_damaged:
            log.warning("%s was damaged, so the newest model is current and none is pinned.", registry.path)
            folder.set_aside(registry.path)
            registry.is_damaged = False
        yield registry
        write_text(
            registry.path, json.dumps({key: getattr(registry, key) for key in ("promoted", "rejected", "pinned")})
        )
