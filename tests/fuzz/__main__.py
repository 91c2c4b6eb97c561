"""Runs random programs against the reference kernels, and writes each one that fails, shrunk, into a folder."""

import argparse
import time
from pathlib import Path

from fuzz.campaign import Campaign
from fuzz.engines import ENGINES
from fuzz.worker import Worker


def main():
    parser = argparse.ArgumentParser("python -m fuzz", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("end", type=int, help="the seed after the last")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, help="by default, those of the CPU take turns")
    parser.add_argument("--mistakes", action="store_true", help="give each a wrong index, size or attribute")
    parser.add_argument("--matching", default="", metavar="REGEX", help="skip the programs that lack it")
    parser.add_argument("--folder", type=Path, default=Path("build/fuzz"))
    parser.add_argument("--trials", type=int, default=250, help="the most that shrinking one program may take")
    options, reported = parser.parse_args(), time.monotonic()

    def report(end):
        counts = ", ".join(f"{name} {count}" for name, count in campaign.counts.items())
        print(f"seeds {options.first} to {end}: {counts}", flush=True)

    with Worker("cuda" in (options.engines or ())) as worker:
        campaign, end = Campaign(worker, options.engines, options.mistakes, options.matching), options.first
        try:
            for seed in range(options.first, options.end):
                if finding := campaign.run(seed):
                    options.folder.mkdir(parents=True, exist_ok=True)
                    (path := options.folder / f"{seed}.txt").write_text(str(campaign.shrunk(finding, options.trials)))
                    print(f"{path}: {finding.failure.engine}: {finding.failure.kind}", flush=True)
                end = seed + 1
                if time.monotonic() > reported + 30:
                    report(end)
                    reported = time.monotonic()
        finally:
            report(end)
    return bool(campaign.counts["failed"])


if __name__ == "__main__":
    raise SystemExit(main())
