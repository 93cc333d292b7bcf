"""Writes seeded random recordings with other projects' tools, and what those tools read from them.

Usage: cases.py FOLDER [SEED]. The test `peers` of rtrv-trace reads each FOLDER/*.json, and compares.
"""

import json
import random
import sys
from pathlib import Path

import bag_cases
import can_cases


def main() -> None:
    folder, seed = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1
    rng = random.Random(seed)
    for number in range(12):
        for case in (*bag_cases.cases(rng, folder, number), *can_cases.cases(rng, folder, number)):
            (folder / f"{case['trace']}.json").write_text(json.dumps(case))


if __name__ == "__main__":
    main()
