"""One commit's policy and code, and the calls into that code that are not fits."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from gatekeeper.engine import feature_code, models
from gatekeeper.engine.evaluation import Engine
from gatekeeper.engine.feature_code import Prepared
from gatekeeper.engine.fitting import Request
from gatekeeper.engine.models import ModelSource, Profile
from gatekeeper.engine.pool import Job
from gatekeeper.engine.worker import Task
from gatekeeper.engine.workspace import Workspace
from gatekeeper.errors import GateError, Key
from gatekeeper.policy.extends import absolute_reference
from gatekeeper.policy.loading import Policy
from gatekeeper.rules.base import MetricRule
from gatekeeper.spec.base import REFERENCE
from gatekeeper.spec.metric import MetricSpec
from gatekeeper.spec.model import ModelSpec
from gatekeeper.splits.folds import Folds
from gatekeeper.text import quote

T = TypeVar("T")
CHARTED_FOLDS = 100  # beyond this, probabilities are not asked for just to draw calibration


@dataclass(frozen=True)
class Side:
    policy: Policy
    workspace: Workspace
    engine: Engine

    def source(self, origin: ModelSpec | bytes | str, key: str = "model") -> ModelSource:
        if isinstance(origin, str) and not re.fullmatch(REFERENCE, origin):
            raise GateError(f"{quote(origin)} should be `file.py:name` or `package.module:name`.")
        origin = ModelSpec(factory=absolute_reference(origin, Path.cwd())) if isinstance(origin, str) else origin
        return ModelSource(origin, self.workspace, self.policy.document.split.seed, (key,))

    def submit(self, label: str, key: Key, function: Callable[..., T], *arguments: Any) -> Job[T]:
        return self.engine.pool.submit(Task(label, function, arguments, self.workspace, key, self.engine.patience))

    def profile(self, source: ModelSource) -> Job[Profile]:
        return self.submit(f"Building the {source.key[0]}", source.key, models.profile, source)

    def prepare(self, raw: pd.DataFrame) -> Prepared:
        spec = self.policy.document.data
        if spec.prepare is None:
            return Prepared(raw, np.arange(len(raw)))
        arguments = (raw, spec, self.workspace, self.policy.named_columns)
        return self.submit("`prepare`", ("data", "prepare"), feature_code.prepare, *arguments).result()

    def request(self, source: ModelSource, folds: Folds, more: tuple[MetricSpec, ...] = ()) -> Request:
        needs = {spec.traits.needs for spec in (*self.policy.metrics.values(), *more)} - {"labels", "values"}
        trained = (r.metric for r, _ in self.policy.rules if r.rule == "max_overfit_gap" and isinstance(r, MetricRule))
        charts = {"charts"} if len(folds) <= CHARTED_FOLDS else set()
        return Request(source, frozenset(needs | charts), tuple(self.policy.metrics[name] for name in trained))
