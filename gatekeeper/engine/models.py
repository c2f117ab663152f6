"""Build a fresh model, and describe it."""

import copy
import pickle
import re
import sys
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from gatekeeper.engine import anatomy, libraries, linear_form, routing
from gatekeeper.engine.witness import Inputs, Witness
from gatekeeper.engine.worker import seed_everything
from gatekeeper.engine.workspace import Workspace
from gatekeeper.errors import GateError, Key
from gatekeeper.spec.model import ModelSpec
from gatekeeper.text import quote

LONGEST_PARAMETER = 80


@dataclass(frozen=True)
class ModelSource:
    """How a worker comes by a model: from a reference, or from the pickle of an object given in Python."""

    origin: ModelSpec | bytes
    workspace: Workspace
    seed: int = 0
    key: Key = ("model",)

    def build(self) -> Any:
        return self.build_and_seed()[0]

    def build_and_seed(self) -> tuple[Any, list[str]]:
        """Also the classes whose `random_state` had to be set. The model is never cloned, which can drop settings."""
        seed_everything(self.seed)
        if isinstance(self.origin, bytes):
            found, params = pickle.loads(self.origin), {}
        else:
            found, params = self.workspace.resolve(self.origin.factory, self.key), self.origin.params
        seed_everything(self.seed)
        if isinstance(found, type) or (callable(found) and not hasattr(found, "fit")):
            model = found(**copy.deepcopy(params))
        else:
            model = found.set_params(**params) if params else found
        if missing := [
            method for method in ("fit", "predict") if not hasattr(type(model), method) and not hasattr(model, method)
        ]:
            raise GateError(
                f"The model is a {quote(type(model).__name__)}, which has no {quote(missing[0])}. "
                "Name an estimator, a class, or a function that returns an estimator.",
                self.key,
            )
        return model, _settle(model, self.seed)


def is_fitted(part: Any) -> bool:
    if not hasattr(part, "get_params") or not hasattr(type(part), "fit"):
        return False
    return any(name.endswith("_") and not name.startswith("_") for name in vars(part))


def _settle(model: Any, seed: int) -> list[str]:
    """Make the model repeatable, and cut it off from what earlier fits learned."""
    seeded = []
    for part in list(anatomy.objects(model)):
        state = vars(part)
        if state.get("warm_start") is True and is_fitted(part):
            settings = {name: value for name, value in state.items() if "_" not in (name[0], name[-1])}
            fresh = vars(clone(part)) | settings
            state.clear()
            state.update(fresh)
        if "memory" in state and "steps" in state:
            state["memory"] = None
        if "random_state" in state and state["random_state"] is None:
            if hasattr(part, "split") and state.get("shuffle") is False:
                continue
            state["random_state"] = seed
            seeded.append(type(part).__name__)
        if anatomy.package(part) == "catboost" and "_init_params" in state:
            state["_init_params"].setdefault("allow_writing_files", False)
    return seeded


@dataclass(frozen=True)
class Profile:
    task: str | None
    fingerprint: str
    stateless: bool  # its folds may share a worker
    row_wise: bool  # no prediction can depend on the other rows being predicted
    linear: bool  # the exact shortcut covers it
    arrives_fitted: bool
    seeded: list[str]
    inner_splits: list[routing.InnerSplit]
    search_scoring: str | None  # the scorer that the outermost search selects by
    inputs: Inputs
    libraries: list[str] = field(repr=False)
    parameters: dict[str, str] = field(repr=False)


def profile(source: ModelSource) -> Profile:
    before = set(sys.modules)
    witness = Witness(source.workspace)
    model, seeded = source.build_and_seed()
    inputs = witness.inputs()
    stateless = anatomy.is_stateless(model)
    fitted = any(map(is_fitted, anatomy.objects(model)))
    return Profile(
        task=_task(model),
        fingerprint=anatomy.fingerprint(model, str(source.workspace.root)),
        stateless=stateless,
        row_wise=stateless and not any(_applies_any_function(part) for part in anatomy.objects(model)),
        linear=stateless and not fitted and linear_form.recognise(model) is not None,
        arrives_fitted=fitted,
        seeded=sorted(set(seeded)),
        inner_splits=routing.inner_splits(model),
        search_scoring=routing.search_scoring(model),
        inputs=inputs,
        libraries=libraries.among(set(sys.modules) - before),
        parameters=_parameters(model),
    )


def _applies_any_function(part: Any) -> bool:
    """Such as `np.gradient`, which reads the next row."""
    return type(part).__name__ == "FunctionTransformer" and not isinstance(part.func, np.ufunc | None)


def _task(model: Any) -> str | None:
    try:
        return "classification" if is_classifier(model) else "regression" if is_regressor(model) else None
    except AttributeError:  # a plain class has no scikit-learn tags
        return "classification" if hasattr(model, "predict_proba") else None


def _parameters(model: Any) -> dict[str, str]:
    try:
        settings = model.get_params(deep=True)
    except (AttributeError, TypeError):
        settings = getattr(model, "__dict__", {})
    nested = ("steps", "transformers", "transformer_list", "estimators")
    return {"class": type(model).__name__} | {
        name: describe(value) for name, value in settings.items() if name.rpartition("__")[2] not in nested
    }


def describe(value: Any) -> str:
    """A parameter's value, briefly and the same in every process."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        return type(value).__name__
    text = getattr(value, "__name__", None) or repr(value.item() if getattr(value, "shape", None) == () else value)
    text = re.sub(r" at 0x[0-9a-fA-F]+|(?<=\s)\s+", "", text)
    return text if len(text) <= LONGEST_PARAMETER else text[: LONGEST_PARAMETER - 1] + "…"
