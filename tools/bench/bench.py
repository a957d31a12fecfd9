"""Measures TaskForge beside floors and other tools, and prints the results as Markdown."""

import argparse
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import report
from catalog import GROUPS, SETS, Group
from figures import BenchError, Row, Skipped
from lab import Lab, ordinary_environment
from shell import Shell

DEFAULT_SCRATCH = Path("/var/tmp")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    listing = [f"{name}:\n" + "".join(f"  {group.name:14}{group.title}\n" for group in groups)
               for name, groups in SETS.items()]
    parser = argparse.ArgumentParser(description=__doc__, epilog="\n".join(listing),
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help="a group, or a set of groups (default: all)")
    parser.add_argument("--build", type=Path, required=True, help="the build folder")
    parser.add_argument("--runs", type=positive, default=3, help="of each contender (default: 3)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the amounts of work")
    parser.add_argument("--quick", dest="scale", action="store_const", const=0.1,
                        help="the same as --scale 0.1")
    parser.add_argument("--scratch", type=Path, default=DEFAULT_SCRATCH,
                        help="a folder on the disk to measure (default: %(default)s)")
    arguments = parser.parse_intermixed_args()
    for name in arguments.names:
        if name not in SETS and name not in GROUPS:
            parser.error(f"no group is called {name}; --help lists them")
    if not (arguments.build / "bin/bench-tasks").exists():
        parser.error(f"{arguments.build} holds no benchmarks; build with -DTF_BUILD_TESTS=ON")
    return arguments


def chosen_groups(names: list[str]) -> list[Group]:
    groups = [group for name in names or SETS for group in SETS.get(name) or [GROUPS[name]]]
    return list(dict.fromkeys(groups))


def file_system(folder: Path) -> str:
    return subprocess.check_output(["df", "--output=fstype", folder], text=True).split()[-1]


def measure(group: Group, arguments: argparse.Namespace) -> list[Row]:
    build = arguments.build.resolve()
    with tempfile.TemporaryDirectory(prefix="tf-bench-", dir=arguments.scratch.resolve()) as name:
        shell = Shell(Path(name), ordinary_environment(build, Path(name)))
        return list(group.run(Lab(build, shell, arguments.runs, arguments.scale)))


def main() -> int:
    arguments = parse_arguments()
    disk = file_system(arguments.scratch)
    if arguments.scratch is DEFAULT_SCRATCH and disk in ("tmpfs", "ramfs"):
        sys.exit(f"{DEFAULT_SCRATCH} is in memory, where a sync is free; choose a --scratch folder")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(report.machine(arguments.build, disk), f"Runs of each contender: {arguments.runs}.")
    if arguments.scale != 1:
        print(f"The work is {arguments.scale:g} of its full size, for which the targets are set.")

    verdicts: list[bool | None] = []
    failed = []
    for group in chosen_groups(arguments.names):
        print(f"\n### {group.title} (`{group.name}`)\n", flush=True)
        start = time.monotonic()
        try:
            rows = measure(group, arguments)
            verdicts += [row.met for row in rows]
            print(report.table(rows), flush=True)
        except Skipped as reason:
            print(f"Skipped: {reason}", flush=True)
        except (BenchError, OSError) as error:
            failed.append(group.name)
            print(f"**Failed**: {error}", flush=True)
        print(f"({group.name} took {time.monotonic() - start:.0f} s)", file=sys.stderr)

    print(f"\nTargets met: {verdicts.count(True)}. Missed: {verdicts.count(False)}.")
    if failed:
        print(f"Failed groups: {', '.join(failed)}.")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
