"""Materials and textures."""

from grainkg_mechanics.handover.vpsc import read_texture
from grainkg_mechanics.materials.choosing import read_material
from grainkg_mechanics.materials.material import Material

__all__ = ["Material", "read_material", "read_texture"]
