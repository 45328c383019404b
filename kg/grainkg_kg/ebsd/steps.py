"""Taking a map through steps that are given by name, as a recipe or a stored sample gives them."""

from collections.abc import Iterable

from grainkg_kg.ebsd import filters, regions
from grainkg_kg.ebsd.map import Map, Step
from grainkg_kg.ebsd.recipe import Recipe


def apply_steps(ebsd: Map, steps: Iterable[Step]) -> Map:
    """Return the map after each of these steps in turn."""
    for name, values in steps:
        if name == "crop":
            ebsd = regions.crop(ebsd, values)
        elif name == "mask":
            ebsd = regions.mask(ebsd, values)
        elif name == "remove_spikes":
            ebsd = filters.remove_spikes(ebsd)
        else:
            ebsd = filters.denoise(ebsd, int(values[0]))
    return ebsd


def apply_recipe_filters(ebsd: Map, recipe: Recipe) -> Map:
    """Return the map after the recipe's filters. One that it has been through already is not repeated."""
    wanted = [Step("remove_spikes")] if recipe.remove_spikes else []
    if recipe.denoise_rounds:
        wanted.append(Step("denoise", (recipe.denoise_rounds,)))
    return apply_steps(ebsd, [step for step in wanted if step not in ebsd.steps])


def region_of(steps: Iterable[Step]) -> regions.Region:
    """Return the region that these steps cut out."""
    crops, masks = ([step.values for step in steps if step.name == name] for name in ("crop", "mask"))
    return regions.Region(crop=crops[-1] if crops else None, masks=tuple(masks))


def describe_step(step: Step) -> str:
    """Say what a step did, in words that follow "The map was"."""
    if step.name in ("crop", "mask"):
        return f"{'cropped to' if step.name == 'crop' else 'masked in'} {regions.describe_outline(step.values)}"
    return "cleared of wild spikes" if step.name == "remove_spikes" else f"denoised in {step.values[0]:g} rounds"
