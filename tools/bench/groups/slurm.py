"""Runners on the tests' private Slurm cluster.

The cluster has its own namespaces, so this module runs itself inside them as a program.
"""

import os
import pickle
import sys
from pathlib import Path

from figures import AtLeast, Contender, Row, Skipped, Unit
from lab import SOURCE, TRUE, WORKERS, Lab
from servers import server

CANNOT_RUN_HERE = 77
SRUN = ["srun", "-N1", "-n1", "--exact"]


def inside_cluster(lab: Lab) -> list[Row]:
    count, steps = lab.size(5000), lab.size(60)
    shell = lab.shell.with_env(SLURM_CONF=os.environ["SLURM_CONF"])
    with server(shell) as running:
        running.cli("queue", "set", "hpc", "--workers", WORKERS, "--launcher", " ".join(SRUN))
        running.rate(WORKERS, "-q", "hpc", command=["sleep", "0.5"])  # Gets both allocations.
        placed, local, srun = lab.interleave(
            Contender(f"`/bin/true` on Slurm runners ({count:,})", Unit.RATE,
                      lambda: running.rate(count, "-q", "hpc")),
            Contender(f"on local runners ({count:,})", Unit.RATE, lambda: running.rate(count)),
            Contender(f"one `srun` per task, 2 at a time ({steps:,})", Unit.RATE,
                      lambda: steps / shell.spawn([*SRUN, TRUE], steps, WORKERS).seconds))
    return [Row(placed, local, AtLeast(0.6)), Row(placed, srun, AtLeast(20))]


def slurm(lab: Lab) -> list[Row]:
    exchange = lab.shell.new_file()
    exchange.write_bytes(pickle.dumps(lab))
    shell = lab.shell.with_env(PYTHONPATH=str(SOURCE / "tools/bench"))
    with shell.start(SOURCE / "tests/slurm/cluster", shell.subfolder().folder,
                     sys.executable, "-m", __name__, exchange) as cluster:
        if cluster.wait() == CANNOT_RUN_HERE:
            raise Skipped(cluster.errors.read_text().strip().removeprefix("cluster: skipped: "))
        cluster.finish()
    rows: list[Row] = pickle.loads(exchange.read_bytes())
    return rows


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_bytes(pickle.dumps(inside_cluster(pickle.loads(path.read_bytes()))))
