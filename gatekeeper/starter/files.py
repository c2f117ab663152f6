"""The files that `init` writes besides the policy, and writing one without overwriting."""

import sys
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from gatekeeper.errors import GateError
from gatekeeper.policy.source import shown
from gatekeeper.starter.sketch import scalar
from gatekeeper.text import quote

BOOSTED_FROM = 2_000  # rows
WORKFLOW = Path(".github/workflows/gatekeeper.yml")


def model_source(rows: int, classes: bool) -> str:
    boosted, repeatable = rows >= BOOSTED_FROM, "early_stopping=False, random_state=0"
    estimator, settings = {
        (False, False): ("Ridge", "random_state=0"),
        (False, True): ("LogisticRegression", "max_iter=1000, random_state=0"),
        (True, False): ("HistGradientBoostingRegressor", repeatable),
        (True, True): ("HistGradientBoostingClassifier", f"l2_regularization=1, {repeatable}"),
    }[boosted, classes]
    return _render("model.py.j2", boosted=boosted, estimator=estimator, settings=settings)


def workflow_source(policy: Path) -> str:
    installs = {"requirements.txt": "pip install -r requirements.txt", "pyproject.toml": "pip install -e ."}
    install = next((command for file, command in installs.items() if Path(file).exists()), None)
    where = policy if policy.parent.resolve() == Path.cwd() else policy.parent
    python = "{}.{}".format(*sys.version_info)
    return _render("workflow.yml.j2", install=install, python=python, policies=scalar(shown(where)))


def _render(template: str, **values: Any) -> str:
    environment = Environment(loader=PackageLoader("gatekeeper.starter"), trim_blocks=True, keep_trailing_newline=True)
    return environment.get_template(template).render(**values)


def create(path: Path, text: str) -> str:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise GateError(f"{quote(path)} cannot be written: {error.strerror}.") from None
    return f"Wrote {path.as_posix()}"
