"""One small function: a program when given a number, and otherwise a warm worker."""

import sys


def square(text: str) -> str:
    return f"{int(text) ** 2}\n"


def serve() -> None:
    import json  # Not at the top, where it would slow each start of the program form.

    for line in sys.stdin:
        request = json.loads(line)
        answer = {"requestId": request["requestId"], "output": square(request["arguments"][0])}
        sys.stdout.write(json.dumps(answer) + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        sys.stdout.write(square(sys.argv[1]))
    else:
        serve()
