"""Time daskeval beside its peers, and rewrite the tables of docs/performance.md."""

import argparse
import sys
from fnmatch import fnmatch

from benchmarks.cases import sections
from benchmarks.page import rewrite_page
from benchmarks.racing import run_case, staged
from benchmarks.results import keep, kept_results
from benchmarks.tables import plain_lines


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", default=["*"], help="cases or whole groups, by name or by a pattern like 'exact*'")
    add("--skip", action="append", default=[], metavar="PATTERN", help="leave out the cases that match")
    add("--scale", type=float, default=1.0, help="multiply the rows by this; the page is rewritten only at 1")
    add("--repeats", type=int, default=3, help="runs of each program; slow ones get fewer (default: 3)")
    add("--timeout", type=float, default=900, help="stop a run after this many seconds (default: 900)")
    add("--ours-only", action="store_true", help="time only daskeval, against the peer timings kept at this scale")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--list", action="store_true", help="only list the cases")
    instead("--prepare", action="store_true", help="only write the data")
    instead("--page", action="store_true", help="only rewrite the page, from the kept results")
    return parser


def main() -> int:
    arguments = parser().parse_args()
    everything = [(section, case) for section, cases in sections().items() for case in cases]
    chosen = {}
    for pattern in arguments.names:
        found = {case.name: case for table, case in everything if fnmatch(case.name, pattern) or table == pattern}
        chosen |= found or parser().error(f"no case or group is named {pattern}; --list shows them")
    chosen = {name: case for name, case in chosen.items() if not any(fnmatch(name, skip) for skip in arguments.skip)}
    if arguments.list:
        print("\n".join(f"{table:11} {case.name:34} {case.work}" for table, case in everything if case.name in chosen))
        return 0
    if arguments.page:
        rewrite_page()
        return 0

    earlier = {result.case: result for result in kept_results() if result.scale == arguments.scale}
    faulty = []
    for case in chosen.values():
        print(f"{case.name}: {case.work}", flush=True)
        if arguments.prepare:
            with staged(case, arguments.scale):
                continue
        result = run_case(
            case,
            scale=arguments.scale,
            repeats=arguments.repeats,
            timeout=arguments.timeout,
            earlier=earlier.get(case.name) if arguments.ours_only else None,
        )
        keep(result)
        print(plain_lines(case, result), flush=True)
        if not result.ours.finished or any(peer.disagreement for peer in result.peers):
            faulty.append(case.name)
        if arguments.scale == 1:
            rewrite_page()
    if faulty:
        print(f"daskeval did not finish, or a peer disagrees, in: {' '.join(faulty)}")
    return 1 if faulty else 0


if __name__ == "__main__":
    sys.exit(main())
