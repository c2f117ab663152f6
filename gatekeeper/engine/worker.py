"""A task, and what happens in the process that runs it."""

import ctypes
import gc
import inspect
import os
import pickle
import random
import signal
import sys
import traceback
from collections.abc import Callable, Generator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar

import numpy as np

from gatekeeper.engine import interrupts, libraries, machine
from gatekeeper.engine.workspace import Workspace
from gatekeeper.errors import GateError, Key
from gatekeeper.text import quote

T = TypeVar("T")
DEFAULT_TIMEOUT = 3600.0
PR_SET_PDEATHSIG = 1
NEEDS_NUMBERS = "could not convert string to float"


@dataclass(frozen=True)
class Task(Generic[T]):
    """`function` may yield the label of each step before it takes it; each step then has its own timeout."""

    label: str  # the subject of an error's sentence, such as "Fold 3"
    function: Callable[..., T | Generator[str, None, T]]
    arguments: tuple[Any, ...] = ()
    workspace: Workspace | None = None  # given where user code runs
    key: Key = ()
    timeout: float = DEFAULT_TIMEOUT
    fits: int = 0  # folds that it fits; a task with none is short, and runs in the gaps
    threads: int = 1
    quiet: bool = False
    files: tuple[str, ...] = ()  # that it is known to read, which a cluster must be sent


def seed_everything(seed: int) -> None:
    """For code that draws from the global generators."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def serve(task: Task[Any], connection: Connection, parent: int) -> None:
    """Sends ("step", label) for each step, then ("done", result) or ("failed", error)."""
    _detach(parent, task.quiet)
    label = task.label
    try:
        connection.send(("step", label))
        if task.threads > 1:
            from threadpoolctl import threadpool_limits

            machine.cap_threads(task.threads)
            threadpool_limits(task.threads)
        if task.workspace:
            task.workspace.activate()
        result = task.function(*task.arguments)
        if inspect.isgenerator(result):
            try:
                while True:
                    label = str(next(result))
                    connection.send(("step", label))
            except StopIteration as finished:
                result = finished.value
        message = pickle.dumps(("done", result), protocol=5)
    except BaseException as error:
        message = pickle.dumps(("failed", _explain(error, label, task)))
    for stream in filter(None, (sys.stdout, sys.stderr)):
        if not getattr(stream, "closed", False):
            stream.flush()
    connection.send_bytes(message)
    os._exit(0)


def _detach(parent: int, quiet: bool) -> None:
    gc.freeze()  # a collection would write to every page shared with the parent
    gc.enable()
    interrupts.restore_defaults()
    if sys.platform != "win32":
        os.setpgid(0, 0)  # so that whatever the model starts can be killed with it
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)
    if quiet:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    os.dup2(2, 1)  # standard output is for reports


def _explain(error: BaseException, label: str, task: Task[Any]) -> GateError:
    if isinstance(error, GateError):
        return GateError(error.message.replace("{step}", label, 1), error.key or task.key, error.traceback)
    if isinstance(error, MemoryError):
        return GateError(f"{label} ran out of memory. Lower `--jobs`, or use a larger machine.", task.key)
    owned = libraries.installed().owns
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not owned(frame.filename)]
    shown = None
    if frames or isinstance(error, SyntaxError):
        lines = [*traceback.format_list(frames[-20:]), *traceback.format_exception_only(error)]
        shown = "Traceback (most recent call last):\n" + "".join(lines)[-8000:]
        if task.workspace:
            shown = shown.replace(os.path.join(task.workspace.locate(task.workspace.cwd), ""), "")
    if isinstance(error, SystemExit):
        return GateError(f"{label} called {quote(f'sys.exit({error.code!r})')} instead of returning.", task.key, shown)
    # scikit-learn's searches put whole tracebacks of their own into the message; the cause is their last line.
    lines = str(error).strip().splitlines() or [""]
    cause = lines[-1] if "Traceback" in str(error) else lines[0]
    return GateError(f"{label} raised {quote(f'{type(error).__name__}: {cause}')}.{_hint(cause)}", task.key, shown)


def _hint(cause: str) -> str:
    if NEEDS_NUMBERS in cause:
        return " Encode text columns in the model's pipeline, or list them under `data.drop`."
    if "sample_weight" in cause or "metadata" in cause:
        return " The policy's `data.weight` or `data.group` is passed to `fit`; let the model take it, or remove it."
    if "contains NaN" in cause:
        return " Impute missing values in the model's pipeline."
    return " Mend that code, or the data that it is given."
