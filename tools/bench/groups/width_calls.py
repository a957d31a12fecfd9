"""Every command and library call: small, large and over TLS."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from functools import partial

from figures import Figure, Row, Unit, furthest_first, require
from groups.width import LONG_KEY, MANY_ARGUMENTS, MEGABYTE
from lab import TRUE, Lab, padding
from peers import nng_server
from servers import HELD, Server, server, tls_server
from shell import Shell, Word


class Access(Enum):
    """Which floor applies: a bare request, or one that is synced."""

    READ = "read"
    WRITE = "write"


@dataclass
class Setting:
    name: str
    server: Server
    repeats: int
    command: Sequence[str] = (TRUE,)
    key_prefix: str = "key"
    figures: dict[tuple[Access, str], Figure] = field(default_factory=dict)

    def note(self, access: Access, name: str, seconds: float) -> None:
        figure = Figure(f"`{name}`, {self.name}", Unit.TIME)
        self.figures.setdefault((access, name), figure).samples.append(seconds)

    def time(self, access: Access, line: str, *more: Word, each: Sequence[str] = (),
             prints: bool = False) -> list[str]:
        """Times `tf-cli LINE MORE`, once for each replacement of {} if there are any."""
        shell = self.server.shell
        spawned = shell.spawn(["tf-cli", *line.split(), *more],
                              shell.new_file(each) if each else self.repeats)
        self.note(access, line.replace(" {}", "").removesuffix(" --"),
                  spawned.seconds / self.repeats)
        lines = spawned.lines() if prints else []
        require(not prints or len(lines) >= self.repeats, f"tf-cli {line} printed too little")
        spawned.output.unlink()
        return lines


@contextmanager
def settings(lab: Lab, repeats: int) -> Iterator[list[Setting]]:
    large_command = ["sh", "-c", f"yes | head -c {MEGABYTE}", *MANY_ARGUMENTS]
    with (server(lab.shell) as small, server(lab.shell) as large,
          tls_server(lab.shell) as (_, remote)):
        large.add_queues(lab.size(1000))
        yield [Setting("small", small, repeats),
               Setting("large", large.with_env(**padding(100_000)), max(1, repeats // 4),
                       large_command, LONG_KEY),
               Setting("TLS", remote, max(1, repeats // 10))]


def ranked(lab: Lab, repeats: int, time_all: Callable[[Setting], None], floor_name: str,
           floor: Callable[[Shell, str, Access], float]) -> list[Row]:
    with settings(lab, repeats) as everywhere, nng_server(lab.shell) as url:
        floors = {(setting.name, access): Figure(f"{floor_name}, {access.value}", Unit.TIME)
                  for setting in everywhere for access in Access}
        for setting in lab.turns(everywhere):
            time_all(setting)
            for access in Access:
                floors[setting.name, access].samples.append(
                    floor(setting.server.shell, url, access))
    return furthest_first([Row(figure, floors[setting.name, access]) for setting in everywhere
                           for (access, _), figure in setting.figures.items()])


def time_commands(setting: Setting) -> None:
    """Each command finds what those before it left: tasks to cancel, queues to remove."""
    read, write = partial(setting.time, Access.READ), partial(setting.time, Access.WRITE)
    names = [f"name-{index}" for index in range(setting.repeats)]
    keys = [setting.key_prefix + name for name in names]
    refs = [f"key:{key}" for key in keys]
    setting.server.add_held_queue()

    write("run --key {} --", *setting.command, each=keys)
    write("map --", *setting.command, ":::", "record")
    for line in ("wait {}", "logs {}", "logs --tail 10 {}"):
        read(line, each=refs)
    read("status {}", each=refs, prints=True)
    read("key state {}", each=keys, prints=True)
    for line in ("list --limit 20", "key list", "queue list", "stats", "stats --prometheus"):
        read(line, prints=True)
    read("wait --all --queue default")
    read("wait --idle")
    read("timeline -o timeline.html")
    write("key forget {}", each=keys)

    waiting = write("submit", "--queue", HELD, "--", *setting.command, prints=True)
    write("priority {}", 1, each=waiting)
    write("cancel {}", each=waiting)
    successors = write("retry {}", each=waiting, prints=True)
    setting.server.cli("cancel", *successors)
    write("prune {}", each=successors)

    for line in ("queue set {} --workers 1", "queue pause {}", "queue resume {}"):
        write(line, each=names)
    read("queue release {}", each=names)
    write("queue remove {}", each=names)
    write("resource set {} --amount 1", each=names)
    read("resource list", prints=True)
    write("resource remove {}", each=names)


def commands(lab: Lab) -> list[Row]:
    repeats = lab.size(20)

    def floor(shell: Shell, url: str, access: Access) -> float:
        return shell.spawn(["bench-nng-client", url, access.value, 1], repeats).seconds / repeats

    return ranked(lab, repeats, time_commands, "minimal nng client", floor)


def time_calls(setting: Setting) -> None:
    seen = setting.server.shell.figures("bench-calls", setting.repeats, setting.key_prefix,
                                        *setting.command)
    for label, seconds in seen.items():
        access, name = label.split(":")
        setting.note(Access(access), name, seconds)


def calls(lab: Lab) -> list[Row]:
    trips = lab.size(500)

    def floor(shell: Shell, url: str, access: Access) -> float:
        return shell.seconds("bench-nng-client", url, access.value, trips) / trips

    return ranked(lab, lab.size(60), time_calls, "nng round trip", floor)
