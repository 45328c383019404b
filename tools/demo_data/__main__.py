"""Make the demo's data again. A sheet takes about eight seconds, and there are 240.

    python -m tools.demo_data grainkg/demo --damask /tmp/damask/bin/damask_grid

tools/damask_runs.py says how to install DAMASK.
"""

import argparse
from pathlib import Path

from tools.demo_data.packing import pack, tensile_properties
from tools.demo_data.sheets import SEEDS, generate_sheet
from tools.demo_data.solver import pull


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="the folder for magnesium.npz and properties.csv")
    parser.add_argument("--damask", type=Path, required=True, help="the path of damask_grid")
    parser.add_argument("--sheets", type=int, default=len(SEEDS), help="make only the first so many")
    options = parser.parse_args()

    sheets, properties = [generate_sheet(seed) for seed in SEEDS[: options.sheets]], []
    for number, sheet in enumerate(sheets, 1):
        properties.append(tensile_properties(sheet, pull(sheet, options.damask.absolute())))
        print(f"{number} of {len(sheets)}: yield {properties[-1]['yield_MPa']} MPa", flush=True)
    pack(options.out, sheets, properties)


if __name__ == "__main__":
    main()
