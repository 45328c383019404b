"""Which of a study's models are in use."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from grainkg_kg._runtime.files import write_text
from grainkg_kg.errors import DamagedFileError, GrainKGError, MissingFileError, listed
from grainkg_kg.progress import log
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.models import CARD, MODEL_FILES, card_summary, delete_models, last_number, model_folders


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
    saving: int | None = None  # the version whose folder is about to appear
    is_damaged: bool = False
    is_from_spare: bool = False

    @classmethod
    def of(cls, folder: StudyFolder) -> "ModelVersions":
        """Read the study's models and its registry of them."""
        paths = model_folders(folder)
        cards = folder.index("cards", card_summary).of(path / CARD for path in paths.values())
        summaries = {int(card.parent.name): summary for card, summary in cards.sound.items()}
        registry = cls(folder, {version: paths[version] for version in summaries}, summaries, {}, [*summaries])
        registry._read_choices(set(paths))
        for version in sorted({*paths, *registry.promoted, *filter(None, [registry.pinned])} - summaries.keys()):
            path = folder.path / "models" / f"{version:04}"
            if version not in paths and path.exists():  # another command has saved it since the folders were listed
                return cls.of(folder)
            missing = (
                f"model {version} is missing, or has not arrived yet. Wait for it, or run `models delete {version}`"
            )
            registry.unreadable[version] = cards.faults.get(path / CARD) or MissingFileError(missing)
            folder.warn_of({path: registry.unreadable[version]})
        return registry

    def _read_choices(self, present: set[int]) -> None:
        for path in (self.path, self.spare):
            try:
                stored = json.loads(path.read_bytes())
                lists = [int(n) for n in stored["promoted"]], [int(n) for n in stored.get("rejected", [])]
                pinned = stored["pinned"] and int(stored["pinned"])
            except FileNotFoundError:
                continue
            except (ValueError, KeyError, TypeError):
                self.is_damaged = True
                continue
            # A version with no folder may be on its way, unless its saving was cut short. Format 2 does not say.
            never_saved = ({stored["saving"]} if "saving" in stored else {*lists[0], pinned}) - present
            promoted, self.rejected = ([n for n in versions if n not in never_saved] for versions in lists)
            self.promoted, self.pinned = promoted or self.promoted, None if pinned in never_saved else pinned
            self.is_damaged, self.is_from_spare = False, path == self.spare
            return

    @property
    def spare(self) -> Path:
        return self.path.with_suffix(".spare")

    @property
    def next_version(self) -> int:
        return 1 + max([last_number(self.folder), *self.promoted, *self.rejected])

    def is_whole(self, version: int | None) -> bool:
        """Tell whether a version's card can be read, and all its files are there."""
        path = self.versions.get(version or 0)
        return path is not None and all((path / name).exists() for name in MODEL_FILES)

    def forget(self, versions: Collection[int]) -> None:
        """Strike out versions that are about to be deleted."""
        self.promoted, self.rejected = ([n for n in of if n not in versions] for of in (self.promoted, self.rejected))
        self.pinned = None if self.pinned in versions else self.pinned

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

    def pin(self, version: int | None) -> None:
        """Make a version current whatever is trained later. Having been in use, it is never pruned."""
        self.pinned = self.resolve(version)
        self.rejected = [other for other in self.rejected if other != self.pinned]

    def promote(self, version: int, over: int | None = None) -> None:
        """Make it current; or put it in the place of `over`, which leaves another job's model current."""
        others = [other for other in self.promoted if other != version]
        place = others.index(over) + 1 if over in others else len(others)
        self.promoted = [*others[:place], version, *others[place:]]
        self.rejected = [other for other in self.rejected if other != version]

    def surplus(self, kept: int) -> list[int]:
        """List the rejected versions but for the newest `kept` of each job."""
        by_job = defaultdict(list)
        for version in sorted(n for n in self.rejected if n in self.jobs):
            by_job[self.jobs[version]].append(version)
        return [version for versions in by_job.values() for version in versions[:-kept]]

    def roll_back(self) -> None:
        """Retire the current model for the one before it, of the same targets if there is one."""
        current = self.current if self.current in self.unreadable else self.resolve(None)
        if self.pinned:
            raise GrainKGError(f"model {current} is pinned. Unpin it first")
        if len(self.promoted) < 2:
            raise GrainKGError(f"model {current} is the first that was in use, so there is nothing to go back to")
        self.promoted.pop()
        for earlier in [other for other in self.promoted if self.jobs.get(other) == self.jobs.get(current or 0)][-1:]:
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
        choices = {key: getattr(registry, key) for key in ("promoted", "rejected", "pinned", "saving")}
        for path in (registry.path, registry.spare):
            write_text(path, json.dumps(choices))


def delete_versions(folder: StudyFolder, versions: Collection[int]) -> None:
    """Delete these models from the registry, and then from the disk."""
    with folder.locked("models"):
        with changing_versions(folder) as registry:
            registry.forget(versions)
        delete_models(folder, [path for version, path in model_folders(folder).items() if version in versions])
