"""Where the compiled code finds things.

Cells are taken in blocks of sixteen. A phase's `state` has the shape (blocks, rows, 16), and `starts` has the first
cell of each block. Its `systems` has a row for each slip or twin system, with slip first.
"""

# The rows of `state`. Vectors and tensors are in crystal axes.
PRESENT = 0  # 1 in the cells of this phase
SLIP, TWINNED = 1, 2  # the shear by slip so far, and the share that has twinned
ROTATION = 3  # nine rows: the matrix from crystal to grid, which is zero in other phases' cells
TURNED_AHEAD = 12  # three rows: the rotation that was made in advance, for this step
STRESS = 15  # six rows
BY_SYSTEM = 21  # SYSTEM_ROWS for each system. After those comes each family's shear so far
STRENGTH, SOFTNESS, SYSTEM_ROWS = 0, 1, 2  # the softness is 1 over the strength expected at this step's end

# The columns of `systems`.
SCHMID = 0  # six columns: the symmetric part of direction ⊗ normal
SPIN = 6  # three columns: the rotation vector of its antisymmetric part
FAMILY, TWIN_SHEAR, RATE_EXPONENT = 9, 10, 11  # TWIN_SHEAR is 0 for slip
STEP_SHEAR = 12  # the shear in this step if the resolved stress equals the strength
ONSET, NEGLIGIBLE = 13, 14  # the ratios of stress to strength at which the shear matters, and below which it is nothing
BY_SLIP, BY_TWINS, SATURATION, SATURATION_BY_TWINS, HARDENING_EXPONENT = 15, 16, 17, 18, 19
SLIP_EXPONENT, TWIN_EXPONENT, TWIN_FACTOR = 20, 21, 22
COLUMNS = 23

MOST_SYSTEMS = 64
