"""A worker process: reads calls from its parent's pipe, and writes back progress and results."""

import os
import pickle
import queue
import sys
import threading
import traceback
import warnings
from importlib import import_module
from typing import Any

from fraudlab.errors import UserError, sentence
from fraudlab.runtime import cache, progress

CANCEL = "cancel"


class _Cancelled(BaseException):
    """Raised from a progress report, so that work stops without losing a warm process."""


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(10)  # a control, and the browser that paints its answer, come before slow work
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not end up in the pipe
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    cancelled, sending = threading.Event(), threading.Lock()

    def send(*message: Any) -> None:
        with sending:
            pipe.write(pickle.dumps(message))
            pipe.flush()

    def report(fraction: float, text: str, partial: Any) -> None:
        if cancelled.is_set():
            raise _Cancelled
        send("progress", fraction, text, partial)

    threading.Thread(target=_read, args=(calls, cancelled), daemon=True).start()
    warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
    for library in sys.argv[1:]:
        if calls.empty():
            import_module(library)
    while True:
        call = calls.get()
        progress.listen(report)
        try:
            send("done", _run(call))
        except _Cancelled:
            send("failed", "Stopped.", None)
        except Exception as error:
            if not isinstance(error, UserError):
                traceback.print_exc()
            send("failed", sentence(error), error if isinstance(error, UserError) else None)
        cache.shed()


def _run(call: bytes) -> Any:
    function, arguments = pickle.loads(call)
    return function(*arguments)


def _read(calls: queue.SimpleQueue[bytes], cancelled: threading.Event) -> None:
    try:
        while True:
            message = pickle.load(sys.stdin.buffer)
            if message == CANCEL:
                cancelled.set()
            else:
                cancelled.clear()
                calls.put(message)
    finally:
        os._exit(0)  # the dashboard has gone


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        os._exit(130)
