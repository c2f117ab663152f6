"""All the folds of one model: from the cache, by an exact shortcut, or by fitting them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.data.hashing import schema
from gatekeeper.data.table import Table
from gatekeeper.digests import digest
from gatekeeper.engine import keys, libraries, linear, machine
from gatekeeper.engine.answers import Answers, joined
from gatekeeper.engine.cache import Cache, Entry
from gatekeeper.engine.fitting import Batch, Extras, Request, fit_folds
from gatekeeper.engine.models import Profile
from gatekeeper.engine.pool import Job, Pool
from gatekeeper.engine.worker import DEFAULT_TIMEOUT, Task
from gatekeeper.errors import GateError
from gatekeeper.splits.folds import Folds

LEAST_PATIENCE = 30  # seconds
SHORTCUT_FROM = 10  # folds; it checks itself with three real fits
BATCHES_PER_WORKER = 3
Behaviour = tuple[str, tuple[str, ...]]


@dataclass(frozen=True)
class Engine:
    pool: Pool
    cache: Cache
    timeout: float  # for each fit

    @property
    def patience(self) -> float:
        """The timeout of user code that is not a fit, such as an import or `prepare`."""
        return max(self.timeout, min(10 * self.timeout, DEFAULT_TIMEOUT), LEAST_PATIENCE)


@dataclass
class Predictions:
    answers: Answers  # aligned with `folds.tested`
    extras: dict[int, Extras] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    fitted: int = 0
    reused: int = 0
    solved: int = 0  # of the fitted ones, by algebra
    files: set[str] = field(default_factory=set)  # that the model read
    uncached: str | None = None  # why they could not be stored


class Evaluation:
    """`start` queues the work, which advances whenever anything waits on the pool."""

    def __init__(
        self, engine: Engine, request: Request, profile: Profile, table: Table, folds: Folds, quiet: bool = False
    ) -> None:
        self.quiet = quiet
        self.engine, self.request, self.profile, self.table, self.folds = engine, request, profile, table, folds
        self._batches: list[Batch] = []
        self._missing = set(range(len(folds)))
        self._jobs: list[Job[Any]] = []
        self._canary: Job[Behaviour] | None = None
        self._error: GateError | None = None
        self._started = False
        self._reused = self._solved = 0

    @cached_property
    def _fold_keys(self) -> list[bytes]:
        custom = any(spec.metric in (None, "mase") for spec in self.request.training_metrics)
        return keys.fold_keys(self.table, self.folds, not self.profile.stateless, custom)

    @cached_property
    def key(self) -> str:
        request, table = self.request, self.table
        root = str(request.source.workspace.root)
        metrics = [spec.model_dump_json().replace(root, "") for spec in request.training_metrics]
        settings = (
            request.source.seed,
            sorted(request.needs),
            metrics,
            table.spec.target,
            table.classes,
            table.positive,
        )
        return digest(self.profile.fingerprint, settings, schema(table.X), self._fold_keys[0])

    @cached_property
    def stored(self) -> list[Entry]:
        return list(self.engine.cache.read(self.key, self.request.source.workspace)) if self.engine.cache.folder else []

    def start(self) -> "Evaluation":
        if self._started:
            return self
        self._started = True
        if self.stored or self.engine.pool.remote:
            self._canary = self.engine.pool.submit(self._canary_task(), self._reuse)
            return self
        self._preload()
        if self.engine.cache.folder and not self.profile.inputs.unseen:
            self._canary = self.engine.pool.submit(self._canary_task())
        self._compute()
        return self

    def result(self) -> Predictions:
        return self._predictions

    @cached_property
    def _predictions(self) -> Predictions:
        self.start()
        self.engine.pool.run_until(lambda: not self._missing or self._error is not None)
        if self._error:
            raise self._error
        extras = {number: more for batch in self._batches for number, more in batch.extras.items()}
        said = list(dict.fromkeys(warning for batch in self._batches for warning in batch.warnings))
        fitted = len(self.folds) - self._reused
        made = Predictions(self._assembled(), extras, said, fitted, self._reused, self._solved)
        made.files = {name for batch in self._batches for item in batch.inputs for name in item.files}
        if fitted and self.engine.cache.folder:
            made.uncached = self._store(made)
        return made

    def _task(self, function: Any, numbers: list[int], quiet: bool = False, **more: Any) -> Task[Any]:
        source, label = self.request.source, self.request.subject.format(numbers[0])
        arguments = (self.table, self.request, self.folds.only(numbers), numbers)
        return Task(
            label,
            function,
            arguments,
            source.workspace,
            source.key,
            self.engine.timeout,
            quiet=quiet or self.quiet,
            **more,
        )

    def _canary_task(self) -> Task[Behaviour]:
        arguments = (self.table, self.request, self.folds.only([0]))
        return Task(
            "A trial fit", keys.canary, arguments, self.request.source.workspace, (), self.engine.timeout, quiet=True
        )

    def _preload(self) -> None:
        roots = self.request.source.workspace.import_roots
        tops = {name.partition(".")[0] for name in self.profile.libraries}
        own = {top for top in tops for root in roots if (root / top).exists() or (root / f"{top}.py").exists()}
        if machine.start_method() == "fork":
            libraries.preload(name for name in self.profile.libraries if name.partition(".")[0] not in own)

    def _reuse(self, canary: Job[Behaviour]) -> None:
        for entry in (entry for entry in self.stored if not canary.error and entry.facts["canary"] == canary.value[0]):
            stored = {key.tobytes(): position for position, key in enumerate(entry.arrays["keys"])}
            found = {n: stored[self._fold_keys[n]] for n in sorted(self._missing) if self._fold_keys[n] in stored}
            if not found:
                continue
            rows = _spans(entry.arrays["bounds"], list(found.values()))
            answers = Answers(entry.arrays["predicted"], *map(entry.arrays.get, Answers._fields[1:])).take(rows)
            kept = entry.facts["extras"]
            extras = {n: Extras.model_validate(kept[str(was)]) for n, was in found.items() if str(was) in kept}
            self._reused += len(found)
            self._accept(Batch(list(found), answers, entry.inputs, extras, entry.facts["warnings"]))
        if self._missing:
            self._preload()
            self._compute()

    def _compute(self) -> None:
        numbers = sorted(self._missing)
        shortcut = self.profile.linear and self.table.classes is None and not self.request.training_metrics
        if shortcut and len(self.folds) >= SHORTCUT_FROM:
            self._jobs.append(
                self.engine.pool.submit(self._task(linear.solve_folds, numbers, quiet=True), self._after_shortcut)
            )
        else:
            self._fit(numbers)

    def _after_shortcut(self, job: Job[Batch | None]) -> None:
        if job.value:
            self._solved = len(job.value.numbers)
            self._accept(job.value)
        self._fit(sorted(self._missing))

    def _fit(self, numbers: list[int]) -> None:
        pool = self.engine.pool
        workers = pool.remote.workers if pool.remote else pool.slots
        longest_first = sorted(numbers, key=lambda number: -self.folds[number].train_size if self.table.clock else 0)
        batches = _batches(longest_first, workers) if self.profile.stateless else [[n] for n in longest_first]
        # Not by --jobs, because the number of threads can change the last digits.
        threads = max(1, machine.cores() // len(self.folds))
        files = self._canary.value[1] if self._canary and self._canary.value else tuple(self.profile.inputs.files)
        tasks = [self._task(fit_folds, batch, fits=len(batch), threads=threads, files=files) for batch in batches]
        self._jobs += pool.submit_all(tasks, self._after_fit)

    def _after_fit(self, job: Job[Batch]) -> None:
        if job.error is None:
            self._accept(job.value)
        elif self._error is None:
            self._error = job.error
            self.engine.pool.cancel([*self._jobs, *filter(None, [self._canary])])

    def _accept(self, batch: Batch) -> None:
        self._batches.append(batch)
        self._missing.difference_update(batch.numbers)

    def _assembled(self) -> Answers:
        numbers = [number for batch in self._batches for number in batch.numbers]
        back = np.argsort(_spans(self.folds.bounds, numbers))
        return joined([batch.answers for batch in self._batches]).take(back)

    def _store(self, made: Predictions) -> str | None:
        inputs = [self.profile.inputs, *(item for batch in self._batches for item in batch.inputs)]
        if unseen := next((item.unseen for item in inputs if item.unseen), None):
            return unseen
        assert self._canary is not None
        try:
            behaviour = self._canary.result()[0]
        except GateError:
            return f"it could not be fitted on {keys.CANARY_ROWS} rows, which is how a change of behaviour is noticed"
        extras = {number: more.model_dump() for number, more in made.extras.items()}
        arrays = {name: values for name, values in made.answers._asdict().items() if values is not None}
        arrays |= {
            "keys": np.frombuffer(b"".join(self._fold_keys), np.uint8).reshape(-1, 16),
            "bounds": self.folds.bounds,
        }
        facts = {"canary": behaviour, "extras": extras, "warnings": made.warnings}
        self.engine.cache.write(self.key, Entry(facts, arrays, inputs))
        return None


def _batches(numbers: list[int], workers: int) -> list[list[int]]:
    """Equal batches, a few for each worker if folds are many, and the remainder one by one to even out the end."""
    count = workers * (BATCHES_PER_WORKER if len(numbers) >= 4 * workers * BATCHES_PER_WORKER else 1)
    even = len(numbers) - len(numbers) % count
    return [numbers[first:even:count] for first in range(count) if even] + [[number] for number in numbers[even:]]


def _spans(bounds: Array, numbers: list[int]) -> Array:
    """The positions of these folds' predictions, one fold after another."""
    starts, sizes = bounds[numbers], np.diff(bounds)[numbers]
    return np.asarray(np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum()))
