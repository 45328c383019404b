"""Keeping stored samples in step with the settings and with the analysis."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from grainkg_kg._runtime.files import file_digest
from grainkg_kg.crystal.phase import Phase, parse_phase
from grainkg_kg.ebsd.frame import AS_MAP, EDAX, OXFORD, FileFrame, Frame
from grainkg_kg.ebsd.map import Map
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.ebsd.steps import region_of
from grainkg_kg.errors import GrainKGError, errors_about, listed
from grainkg_kg.formats.discovery.sources import find_sources
from grainkg_kg.grains.microstructure import Microstructure, steps_in
from grainkg_kg.grains.reconstruct import cut_to_region, reconstruct
from grainkg_kg.grains.table import GrainTable
from grainkg_kg.grains.versions import ANALYSIS_VERSION, changes_since
from grainkg_kg.notices import collecting_notices, notify
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.records import PackedSample, Record, make_record, pack_sample
from grainkg_kg.study.settings import Settings

HOW_TO_REDO = "To redo them, run `ingest` with no files."
UNREAD = "unread "  # before the digest of a file that today's readers have not seen

_REPORTED = (
    "map_axes",
    "euler_axes",
    "grains",
    "diameter_mean_um",
    "astm_number_planimetric",
    "recrystallised_share",
    "twin_boundary_share",
    "kearns_rd",
)
_MIN_RELATIVE_CHANGE = 0.005


def outdated_samples(records: Mapping[str, Record], settings: Settings, sheet: Sheet) -> list[str]:
    """Name the samples that an earlier analysis made, or another recipe, frame or region than is now set."""
    frames = sheet.frames(records, settings.frame)
    recipe = settings.recipe.model_dump(mode="json")
    return [
        name
        for name, record in records.items()
        if record.analysis < ANALYSIS_VERSION
        # Plain values are quicker to compare, but those of an earlier grainkg lack the newer settings.
        or (record.header["recipe"] != recipe and Recipe(**record.header["recipe"]) != settings.recipe)
        or record.origin is None
        or region_of(steps_in(record.header)) != settings.region_of(name)
        or record.origin.asked != frames[name]
    ]


def earlier_analysis_warning(records: Mapping[str, Record]) -> str | None:
    """Return a warning that names the samples which an earlier analysis made, if there are any."""
    old = {name: record.analysis for name, record in records.items() if record.analysis < ANALYSIS_VERSION}
    if not old:
        return None
    changes = changes_since(min(old.values()))
    return f"Made by an earlier grainkg: {listed(old)}. {changes} {HOW_TO_REDO}"


def redo(study: Path, settings: Settings, sample: tuple[Record, Frame]) -> PackedSample:
    """Make a sample again from its stored points, in this frame."""
    old, frame = sample
    with errors_about(old.name):
        with collecting_notices() as reading_notices:
            reread = None if old.origin else read_again(old)  # the first analysis stored nothing of its header
            measured = reread or StudyFolder(study).load_as_measured(old.name)
            if not (old.origin or reread) and isinstance(measured, Map):
                measured = replace(measured, frame=_usual_frame(old, measured))
        with collecting_notices():  # what the twins show of the frame is stored in the record's origin
            microstructure = reconstruct(cut_to_region(measured, settings.region_of(old.name)), settings.recipe, frame)
    notices = ([] if reread else old.notices) + [[notice.cause, notice.remedy] for notice in reading_notices]
    # A sample whose header was never seen must be read again when its file comes back.
    source_digest = old.source_digest if old.origin or reread else UNREAD + old.source_digest
    packed = pack_sample(
        make_record(old.name, old.source, source_digest, microstructure, notices), microstructure, study
    )
    return packed._replace(
        same_grains_as=old if _only_adds(StudyFolder(study).load(old.name), microstructure) else None
    )


def _only_adds(old: Microstructure, new: Microstructure) -> bool:
    """Tell whether the new grains and boundaries are the old ones, but for further columns and named components."""
    kept = old.grains.columns.drop("texture_component", errors="ignore")
    return old.grains[kept].equals(new.grains.reindex(columns=kept)) and old.boundaries.equals(new.boundaries)


def changed_descriptors(old: Record, new: Record) -> dict[str, list[object]]:
    """Return the old and the new value of each main descriptor that differs."""
    before, after = (record.summary | record.header["frame"] for record in (old, new))

    def differs(first: object, second: object) -> bool:
        if isinstance(first, float) and isinstance(second, float):
            return abs(first - second) > _MIN_RELATIVE_CHANGE * max(abs(first), abs(second))
        return first != second

    return {
        name: [before.get(name), after.get(name)] for name in _REPORTED if differs(before.get(name), after.get(name))
    }


def read_again(old: Record) -> Map | GrainTable | None:
    """Read the sample's file if it is still there, unchanged."""
    if not Path(old.source).exists():
        return None
    digests: dict[Path, str] = {}  # so that each file is hashed once, however many phases and samples are tried
    for phase in (None, *_given_phases(old)):
        with collecting_notices():
            sources = find_sources([Path(old.source)], phase)[0]
        for source in sources:
            try:
                digests |= {file: file_digest(file) for file in source.files if file not in digests}
                if old.source_digest == source.digest(phase.name if phase else None, digests):
                    return source.read()
            except (GrainKGError, OSError):
                return None
    return None


def _given_phases(old: Record) -> list[Phase]:
    """List the phases that the user may have given for the sample."""
    phases = []
    for name in {stored[key] for stored in old.header["phases"] for key in ("name", "laue")}:
        with suppress(GrainKGError):
            phases += [parse_phase(name + ending) for ending in ("", ":a", ":a*")]
    return phases


def _usual_frame(old: Record, ebsd: Map) -> FileFrame:
    """Tell the vendor by the ending of the file that is gone, or else by the measure of quality that it had."""
    ending = Path(old.source).suffix.lower()
    if ending == ".dream3d":
        return AS_MAP
    if ending in (".ctf", ".cpr", ".h5oina") or "mad_deg" in ebsd.properties:
        frame = OXFORD
    elif ending in (".ang", ".osc", ".oh5") or "confidence" in ebsd.properties:
        frame = EDAX
    else:
        frame = AS_MAP
    cause = f"its file is gone or changed, so it was redone with the format's usual euler_axes, {frame.euler_axes!r}"
    notify(old.name, cause, "Ingest the file again for any frame, space group, cleaning or stitching of its own")
    return frame
