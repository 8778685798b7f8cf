"""Telling whether a call releases the GIL, with no clock."""

import sys
import threading
import time


def lets_python_run(call, within="spacy_nsr", tries=200):
    """Whether another thread runs while `call` is in one of the extension's functions.

    No thread is made to hand over the GIL, so it can only do so if the function lets go.
    """
    inside, seen, done = [False], [], threading.Event()

    def follow(frame, event, function):
        if event.startswith("c_"):
            module = getattr(function, "__module__", None) or ""
            inside[0] = event == "c_call" and module.startswith(within)

    def watch():
        while not done.is_set():
            if inside[0]:
                seen.append(True)
            time.sleep(1e-4)

    interval, watcher = sys.getswitchinterval(), threading.Thread(target=watch)
    sys.setswitchinterval(1000)
    watcher.start()
    sys.setprofile(follow)
    try:
        for _ in range(tries):
            if not seen:
                call()
    finally:
        sys.setprofile(None)
        sys.setswitchinterval(interval)
        done.set()
        watcher.join()
    return bool(seen)
