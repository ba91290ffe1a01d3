"""The parent of every provider process. It ends the whole process tree when the provider exits or Nexus lets go.

Nexus holds the only writing end of the lifeline pipe, so its death, even by SIGKILL, reads as a stop.
This file runs as a script, and imports little so that the provider starts soon.

Usage: guardian.py PSUTIL_FOLDER LIFELINE SCRATCH [LITTER...] -- PROGRAM [ARGUMENT...]
"""

import ctypes
import os
import select
import signal
import sys
import time

GRACE_SECONDS = 0.5
TAG = "NEXUS_GUARDIAN"
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36


def prctl(option: int, value: int) -> bool:
    return sys.platform == "linux" and not ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def start(argv: list[str], tag: str) -> int:
    if pid := os.fork():
        return pid
    try:
        prctl(PR_SET_PDEATHSIG, signal.SIGTERM)  # for when the guardian itself is killed
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execve(argv[0], argv, {**os.environ, TAG: tag})
    except OSError as error:
        os.write(2, f"{argv[0]} cannot be started: {error.strerror}\n".encode(errors="replace"))
    os._exit(127)


def reap(pid: int) -> tuple[int | None, bool]:
    """Collect dead children. Returns the exit code of `pid` if it was among them, and whether any child is left."""
    code = None
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == pid:
                code = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return code, False
    return code, True


def wait(pid: int, lifeline: int) -> int:
    """Until the provider exits. On a stop it gets a moment to close its files and end its own children."""
    woken, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.set_wakeup_fd(waker)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    deadline = None
    while (code := reap(pid)[0]) is None:
        if deadline is not None and time.monotonic() >= deadline:
            os.kill(pid, signal.SIGKILL)
            return -signal.SIGKILL
        ready = select.select([woken] if deadline else [woken, lifeline], [], [], 0.02 if deadline else None)[0]
        signals = set(os.read(woken, 512)) if woken in ready else set()
        if deadline is None and (lifeline in ready or signals - {signal.SIGCHLD}):
            os.kill(pid, signal.SIGTERM)
            deadline = time.monotonic() + GRACE_SECONDS
    return code


def kill_the_rest(adopts_orphans: bool, tag: str) -> None:
    """Linux hands us every orphan. Elsewhere an orphan is known by the tag in its environment."""
    deadline = time.monotonic() + 3
    while (reap(0)[1] or not adopts_orphans) and time.monotonic() < deadline:
        import psutil

        left = psutil.Process().children(recursive=True)
        if not adopts_orphans:
            left += [p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or {}).get(TAG) == tag]
            if not left:
                return
        for process in left:
            try:
                process.kill()
            except psutil.Error:
                continue
        time.sleep(0.005)


def tidy(scratch: str, litter: list[str]) -> None:
    for folder in litter:
        if os.path.isdir(folder) and not os.path.islink(folder) and not os.listdir(folder):
            os.rmdir(folder)
    for folder, folders, files in os.walk(scratch, topdown=False):  # importing shutil would take longer
        for path in (os.path.join(folder, name) for name in files + folders):
            (os.rmdir if os.path.isdir(path) and not os.path.islink(path) else os.unlink)(path)
    os.rmdir(scratch)


def main(arguments: list[str]) -> int:
    split = arguments.index("--")
    psutil_folder, lifeline, scratch, *litter = arguments[:split]
    sys.path.append(psutil_folder)
    for handle in map(int, os.listdir("/dev/fd")):
        try:
            os.set_inheritable(handle, handle <= 2)
        except OSError:  # the listing's own handle
            continue
    adopts_orphans = prctl(PR_SET_CHILD_SUBREAPER, 1)
    pid = start(arguments[split + 1 :], tag=scratch)
    os.close(0)
    code = wait(pid, int(lifeline))
    kill_the_rest(adopts_orphans, tag=scratch)
    try:
        tidy(scratch, litter)
    except OSError as error:
        os.write(2, f"{error}\n".encode(errors="replace"))
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    os._exit(main(sys.argv[1:]))
