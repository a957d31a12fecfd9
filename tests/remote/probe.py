"""Tries both ports of a test's server, and prints for each whether it was served.

Usage: probe.py HOST PORT CREDENTIALS, where the last is a folder, "none" or "plain". The server's
certificate is not checked, so every refusal is the server's. A call that is served makes the file
"served".
"""

import os
import socket
import ssl
import sys

import client


def connect(host, port, credentials):
    sock = socket.create_connection((host, port), 30)
    if credentials == "plain":
        return sock
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    if credentials != "none":
        context.load_cert_chain(f"{credentials}/client.pem")
    return context.wrap_socket(sock)


def submit(sock):
    task = client.tf.TaskSpec(argv=[b"touch", os.fsencode(os.path.abspath("served"))])
    calls = client.Connection(sock, client.REQ, client.REP)
    client.call(calls, "Submit", client.tf.SubmitRequest(tasks=[task]))


def listen(sock):
    client.next_event(client.Connection(sock, client.SUB, client.PUB))


def main(host, port, credentials):
    for offset, attempt in enumerate([submit, listen]):
        try:
            attempt(connect(host, int(port) + offset, credentials))
            print("served")
        except ConnectionRefusedError:
            print("nothing listens")
        except (ConnectionError, ssl.SSLError):
            print("refused")


main(*sys.argv[1:])
