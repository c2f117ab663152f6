"""A base commit's files in a scratch folder. The repository's work tree, index and worktree list are only read."""

import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from gatekeeper.engine.workspace import Workspace
from gatekeeper.errors import GateError
from gatekeeper.text import quote, suggestion

LINKED_FROM = 1_000_000  # bytes; larger files that the change leaves alone are linked, not copied
SUBMODULE, LINK = "160000", "120000"


def git(folder: Path, *arguments: str, stdin: str = "", **variables: str) -> str:
    # A hook's variables would point git at the hook's own index. Nothing may be fetched.
    inherited = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")}
    environment = inherited | {"GIT_OPTIONAL_LOCKS": "0", "GIT_LFS_SKIP_SMUDGE": "1"} | variables
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env=environment, input=os.fsencode(stdin), capture_output=True
        )
    except OSError as error:
        raise GateError(f"`--base` needs git, which could not be run: {error}.") from None
    if done.returncode:
        raise GateError(f"git said {quote(done.stderr.decode(errors='replace').strip())}.")
    return os.fsdecode(done.stdout)


@dataclass(frozen=True)
class Checkout:
    reference: str
    commit: str
    change: Path  # the working tree
    scratch: Path

    @classmethod
    def create(cls, change: Path, reference: str) -> "Checkout":
        if not (change / ".git").exists():
            raise GateError(f"{quote(f'--base {reference}')} needs a git repository, and this is none.")
        try:
            commit = git(change, "rev-parse", "--verify", "--end-of-options", f"{reference}^{{commit}}").strip()
        except GateError:
            branches = git(change, "for-each-ref", "--format=%(refname:short)").split()  # fails if git itself does
            alike = [name for name in branches if name.split("/")[-1] == reference.split("/")[-1]]
            hint = f" Did you mean {quote(alike[0])}?" if alike else suggestion(reference, branches)
            raise GateError(
                f"The base {quote(reference)} is not a commit in this clone.{hint} Check the name, or fetch it: "
                "on GitHub, give actions/checkout `fetch-depth: 0`."
            ) from None
        checkout = cls(reference, commit, change, Path(tempfile.mkdtemp(prefix="gatekeeper-base-")).resolve())
        try:
            checkout._fill(change, commit, checkout.root)
        except BaseException:
            checkout.remove()
            raise
        return checkout

    @property
    def root(self) -> Path:
        return self.scratch / "tree" / self.change.name

    def holds(self, file: Path) -> bool:
        """Whether the commit has this file, as opposed to sharing an untracked one."""
        return bool(git(self.change, "ls-tree", self.commit, "--", file.relative_to(self.root).as_posix()))

    def removed(self, suffixes: tuple[str, ...]) -> list[Path]:
        """The commit's files of these kinds that the change no longer has."""
        names = git(self.change, "ls-tree", "-r", "-z", "--name-only", self.commit).split("\0")
        return [self.root / name for name in names if name.endswith(suffixes) and not (self.change / name).exists()]

    def remove(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)

    def workspace(self, candidate: Workspace) -> Workspace:
        located = Workspace(self.root, self.root, self.root, self.change).locate
        located(candidate.cwd).mkdir(parents=True, exist_ok=True)
        return Workspace(self.root, located(candidate.cwd), located(candidate.folder), self.change)

    def _fill(self, repository: Path, commit: str, into: Path) -> None:
        into.mkdir(parents=True, exist_ok=True)
        listed = (line.split(None, 2) for line in git(repository, "ls-tree", "-r", "-z", commit).split("\0")[:-1])
        entries = {rest.split("\t", 1)[1]: (mode, rest.split("\t", 1)[0]) for mode, _, rest in listed}
        submodules = {name: blob for name, (mode, blob) in entries.items() if mode == SUBMODULE}
        large = [
            name for name in entries if name not in submodules and _is_large(repository / name) and "\n" not in name
        ]
        blobs = git(repository, "hash-object", "--stdin-paths", stdin="\n".join(large)).split() if large else []
        linked = {name for name, blob in zip(large, blobs, strict=True) if blob == entries[name][1]}
        index = {"GIT_INDEX_FILE": str(self.scratch / "index")}
        git(repository, "-c", "core.splitIndex=false", "read-tree", "--no-sparse-checkout", commit, **index)
        copied = "\0".join(name for name in entries if name not in linked and name not in submodules)
        git(repository, "checkout-index", "-z", "--stdin", f"--prefix={into.as_posix()}/", stdin=copied, **index)
        for name, pinned in submodules.items():
            if (repository / name / ".git").exists():
                self._fill(repository / name, pinned, into / name)
        for link in (into / name for name, (mode, _) in entries.items() if mode == LINK):
            if link.is_symlink() and (target := link.readlink()).is_relative_to(self.change):
                link.unlink()
                link.symlink_to(self.root / target.relative_to(self.change))
        untracked = ("ls-files", "-z", "--others", "--directory")
        modules = {part for name in entries if name.endswith(".py") for part in Path(name).with_suffix("").parts}
        # A module that the change has moved, and not yet added, would hide the base's own.
        moved = {
            name
            for name in git(repository, *untracked, "--exclude-standard").split("\0")[:-1]
            if Path(name).stem in modules and (name.endswith(".py") or (repository / name / "__init__.py").exists())
        }
        for name in [*linked, *set(git(repository, *untracked).split("\0")[:-1]) - moved]:
            _share(repository / name, into / name)


def _is_large(file: Path) -> bool:
    return file.suffix != ".py" and not file.is_symlink() and file.is_file() and file.stat().st_size >= LINKED_FROM


def _share(source: Path, link: Path) -> None:
    if source.name == "__pycache__":
        return
    if link.is_dir() and source.is_dir() and not link.is_symlink():
        for child in source.iterdir():
            _share(child, link / child.name)
    elif not os.path.lexists(link):
        link.parent.mkdir(parents=True, exist_ok=True)
        try:
            link.symlink_to(source, source.is_dir())
        except OSError:  # Windows keeps links for developers and administrators
            if source.is_file():
                shutil.copyfile(source, link)
            elif not (source / "pyvenv.cfg").exists():
                shutil.copytree(source, link)
