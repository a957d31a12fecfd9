#!/usr/bin/python3
"""A TaskForge client on plain sockets, written from docs/protocol.md.

It subscribes, submits two tasks, cancels the second, and prints how each ended. It needs a running
server, and the module that `protoc -I proto --python_out=. taskforge.proto` writes.
"""

import os
import socket
import ssl
import struct
from typing import Any, Iterator
from urllib.parse import urlsplit

import taskforge_pb2 as tf  # type: ignore[import]

REQ, REP, SUB, PUB = 0x30, 0x31, 0x21, 0x20


class Connection:
    """nng's framing, over a connected socket."""

    def __init__(self, sock: socket.socket, own: int, peer: int) -> None:
        self.sock = sock
        self.reader = sock.makefile("rb")
        self.prefix = b"\x01" if sock.family == socket.AF_UNIX else b""
        sock.sendall(struct.pack(">4sHH", b"\0SP\0", own, 0))
        if self.read(8) != struct.pack(">4sHH", b"\0SP\0", peer, 0):
            raise ConnectionError("the peer speaks another protocol")

    def read(self, size: int) -> bytes:
        data = self.reader.read(size)
        if len(data) < size:
            raise ConnectionError("the server hung up")
        return data

    def send(self, message: bytes) -> None:
        self.sock.sendall(self.prefix + struct.pack(">Q", len(message)) + message)

    def receive(self) -> bytes:
        (size,) = struct.unpack(">Q", self.read(len(self.prefix) + 8)[-8:])
        return self.read(size)


def dial(name: str, port_offset: int) -> socket.socket:
    """Reaches the server that the environment names, as tf-cli would."""
    if remote := os.environ.get("TASKFORGE_SERVER"):
        url, folder = urlsplit(remote), os.environ["TASKFORGE_TLS"]
        context = ssl.create_default_context(cafile=f"{folder}/ca.pem")
        context.load_cert_chain(f"{folder}/client.pem")
        plain = socket.create_connection((url.hostname, (url.port or 0) + port_offset), 30)
        return context.wrap_socket(plain, server_hostname=url.hostname)
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    home = os.environ.get("TASKFORGE_HOME") or f"{state}/taskforge"
    sock = socket.socket(socket.AF_UNIX)
    sock.settimeout(30)
    sock.connect(f"{home}/{name}")
    return sock


def call(calls: Connection, method: str, request: Any) -> Any:
    """Makes one call and waits for its answer, so a fixed tag will do."""
    envelope = tf.Request(
        version=1, method=method, body=request.SerializeToString(), request_id=os.urandom(16)
    )
    calls.send(b"\x80\0\0\1" + envelope.SerializeToString())
    response = tf.Response.FromString(calls.receive()[4:])
    check(response.status)
    answer = tf.DESCRIPTOR.services_by_name["TaskForge"].methods_by_name[method].output_type
    return getattr(tf, answer.name).FromString(response.body)


def check(status: Any) -> None:
    if status.code != tf.Status.OK:
        cause = status.message.decode(errors="replace")
        raise RuntimeError(f"{tf.Status.Code.Name(status.code)}: {cause}")


def next_event(events: Connection) -> Any:
    _topic, _, body = events.receive().partition(b"\n")
    return tf.Event.FromString(body)


def results(calls: Connection, events: Connection, number: int, ids: list[int]) -> Iterator[Any]:
    """Yields (id, result) for each task. `number` is that of the last event before Submit."""
    waiting = set(ids)
    while waiting:
        event = next_event(events)
        ended = [(done.task, done.result) for done in event.completions]
        if event.number != number + bool(ended):  # an event was dropped, so ask the store
            request = tf.GetRequest(refs=[tf.Ref(task=task) for task in waiting])
            found = call(calls, "Get", request).tasks
            ended += [(task.id, task.result) for task in found if task.seq]
        number = event.number
        for task, result in ended:
            if task in waiting:
                waiting.remove(task)
                yield task, result


def main() -> None:
    calls = Connection(dial("calls.sock", 0), REQ, REP)
    events = Connection(dial("events.sock", 1), SUB, PUB)
    number = next_event(events).number  # from here on, the subscription is live

    specs = [tf.TaskSpec(argv=[b"echo", b"hello"]), tf.TaskSpec(argv=[b"sleep", b"600"])]
    answers = call(calls, "Submit", tf.SubmitRequest(tasks=specs)).answers
    for answer in answers:
        check(answer.status)
    quick, slow = (answer.id for answer in answers)
    call(calls, "Cancel", tf.CancelRequest(selection=tf.Selection(refs=[tf.Ref(task=slow)])))

    for task, result in results(calls, events, number, [quick, slow]):
        print("task", task, tf.Result.State.Name(result.state).lower())
    output = call(calls, "ReadOutput", tf.ReadOutputRequest(task=quick, out=tf.Range(length=4096)))
    print("task", quick, "printed", output.out.data)


if __name__ == "__main__":
    main()
