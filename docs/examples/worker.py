#!/usr/bin/env python3
"""A warm worker that answers each request with the sum of its arguments.

    tf-cli queue set sums --worker -- python3 worker.py
    tf-cli run --queue sums -- 1 2 3.5
"""
import json
import sys
import traceback
from collections.abc import Callable


def add(arguments: list[str]) -> str:
    return f"{sum(float(word) for word in arguments):g}\n"


def serve(handler: Callable[[list[str]], str]) -> None:
    # Standard output is for answers, so print() goes to standard error.
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin.buffer:
        request = json.loads(line)
        try:
            code, output = 0, handler(request.get("arguments", []))
        except Exception:
            code, output = 1, traceback.format_exc()
        answer = {
            "exitCode": code,
            "output": output,
            "requestId": request.get("requestId", 0),
        }
        answers.write(json.dumps(answer) + "\n")
        answers.flush()


if __name__ == "__main__":
    serve(add)
