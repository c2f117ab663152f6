"""Record what user code reads besides its arguments, so that the cache can tell when any of it changes."""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path
from traceback import walk_stack
from types import FrameType
from typing import Any

import pandas as pd
from pydantic import ConfigDict

from gatekeeper.digests import digest
from gatekeeper.engine import libraries
from gatekeeper.engine.machine import THREAD_VARIABLES
from gatekeeper.engine.workspace import Workspace
from gatekeeper.report import Record
from gatekeeper.text import quote

SYSTEM_FOLDERS = ("/proc/", "/sys/")
PROGRAM_EVENTS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.exec", "os.spawn", "os.fork")
PANDAS_NATIVE_READERS = ("read_parquet", "read_feather", "read_orc", "read_hdf")
NATIVE_READERS = re.compile(
    rb"^\s*(?:import|from)\s[^\n#]*\b(pyarrow|duckdb|h5py|netCDF4|ctypes|cffi)\b"
    rb"|\b(load_model|model_file|scan_(?:csv|parquet|ipc)|(?:pl|polars)\.read_\w+)\b",
    re.MULTILINE,
)


class Inputs(Record):
    model_config = ConfigDict(defer_build=False)  # or every worker would build it again

    libraries: str
    files: dict[str, str] = {}  # name: digest
    variables: list[str] = []
    values: str = digest([])  # one digest for all, so that it gives no single secret away
    unseen: str | None = None  # why this list may be incomplete

    def hold(self, workspace: Workspace, digest_of: Callable[[Path], str]) -> bool:
        return (
            self.unseen is None
            and self.libraries == libraries.installed().digest
            and self.values == digest([os.environ.get(name) for name in self.variables])
            and all(digest_of(workspace.root / name) == seen for name, seen in self.files.items())
        )


def file_digest(path: Path) -> str:
    try:
        if path.is_dir():
            return digest(sorted(set(os.listdir(path)) - {"__pycache__", ".git"}))
        if not path.is_file():
            return "absent"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError:
        return "unreadable"


def _indexing_fonts() -> bool:
    """Importing matplotlib, as seaborn, shap and skrub do, writes an index of fonts that no two machines share."""
    return any(
        frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") == "matplotlib.font_manager"
        for frame, _ in walk_stack(sys._getframe())
    )


class Witness:
    """Watches from its creation until the worker ends."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.installed = libraries.installed()
        self.environment = dict(os.environ)
        self.files: dict[str, str] = {}
        self.written: set[str] = set()
        self.variables: set[str] = set()
        self.unseen: str | None = None
        self.busy = False
        self.imported: set[str] = set()
        self._watch_environment()
        self._watch_unaudited_calls()
        sys.addaudithook(self._audit)

    def inputs(self) -> Inputs:
        folders = [entry for entry in sys.path if not self.installed.owns(os.path.join(entry, "_"))]
        roots = [
            folder for folder in folders if Path(folder).is_relative_to(self.workspace.locate(self.workspace.root))
        ]
        for name in self.imported - set(sys.modules):  # an optional module that may appear later
            for stem in (os.path.join(root, *name.split(".")) for root in roots):
                self._opened(f"{stem}.py")
                self._opened(os.path.join(stem, "__init__.py"))
        names = sorted(self.variables - set(THREAD_VARIABLES))
        return Inputs(
            libraries=self.installed.digest,
            files={self.workspace.name(path): seen for path, seen in sorted(self.files.items())},
            variables=names,
            values=digest([self.environment.get(name) for name in names]),
            unseen=self.unseen,
        )

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if self.busy:
            return
        if event == "open":
            self._opened(args[0], truncated=bool(args[2] & (os.O_TRUNC | os.O_EXCL)) or args[2] & 3 == os.O_WRONLY)
        elif event == "import" and not self.installed.owns(sys._getframe(1).f_code.co_filename):
            self.imported.add(args[0])
        elif event == "sqlite3.connect":
            self.unseen = "it opens a database"
        elif event in ("os.listdir", "os.scandir") and self._called_by_project():
            self._opened(args[0] or ".")
        elif event == "socket.connect" and not isinstance(args[1], str | bytes):
            self.unseen = "it uses the network"
        elif event in PROGRAM_EVENTS and self._called_by_project():
            self.unseen = "it runs another program"

    def _opened(self, file: Any, truncated: bool = False) -> None:
        if isinstance(file, int):
            return
        path = os.path.abspath(os.fsdecode(file))
        if path.endswith(".pyc"):
            with suppress(ValueError):
                path = source_from_cache(path)
        if path in self.files or path in self.written or path.startswith(SYSTEM_FOLDERS) or self.installed.owns(path):
            return
        if truncated:
            self.written.add(path)
            return
        if _indexing_fonts():
            return
        self.busy = True
        try:
            # Now, not at the end: the file may be edited while the model is still being fitted.
            self.files[path] = file_digest(Path(path))
            if (
                path.endswith(".py")
                and os.path.isfile(path)
                and (found := NATIVE_READERS.search(Path(path).read_bytes()))
            ):
                self.unseen = f"{quote((found[1] or found[2]).decode())} can read files unobserved"
        finally:
            self.busy = False

    def _called_by_project(self) -> bool:
        frame: FrameType | None = sys._getframe(1)
        while frame:
            file = frame.f_code.co_filename
            if "importlib" in file:
                return False
            if file != __file__ and (libraries.top_level(file) or not file.startswith((libraries.STANDARD, "<frozen"))):
                return not self.installed.owns(file)
            frame = frame.f_back
        return False

    def _watch_environment(self) -> None:
        kind: Any = type(os.environ)
        read, listed = kind.__getitem__, kind.__iter__

        def reading(environ: Any, name: str | bytes) -> Any:
            # A library that copies the whole environment would tie the entry to variables such as a run's number.
            if isinstance(name, str | bytes) and sys._getframe(1).f_code.co_name not in ("__iter__", "copy"):
                self.variables.add(os.fsdecode(name))
            return read(environ, name)

        def listing(environ: Any) -> Any:
            if self._called_by_project():
                self.unseen = "it reads the whole environment"
            return listed(environ)

        kind.__getitem__, kind.__iter__ = reading, listing

    def _watch_unaudited_calls(self) -> None:
        """Asking whether a file exists raises no audit event, and pandas leaves some formats to native readers."""
        stat = os.stat

        def statting(path: Any, *arguments: Any, **keywords: Any) -> Any:
            if not self.busy and self._called_by_project():
                self.busy = True
                is_folder = os.path.isdir(path)
                self.busy = False
                if not is_folder:
                    self._opened(path)
            return stat(path, *arguments, **keywords)

        def watched(reader: Any) -> Any:
            def reading(path: Any, *arguments: Any, **keywords: Any) -> Any:
                if isinstance(path, str | os.PathLike) and "://" not in str(path):
                    place = Path(path).expanduser()
                    for part in (place, *place.rglob("*")):
                        self._opened(part)
                elif not hasattr(path, "read"):
                    self.unseen = f"{quote(reader.__name__)} reads from somewhere that cannot be watched"
                return reader(path, *arguments, **keywords)

            return reading

        os.stat = statting
        for name in PANDAS_NATIVE_READERS:
            setattr(pd, name, watched(getattr(pd, name)))
