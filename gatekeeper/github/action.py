"""The steps of `.github/actions/gate`: `python -m gatekeeper.github.action plan | check | comment`.

Inputs arrive as GATE_* variables. Only `check` runs the change's code, and only the other two get the token.
"""

import io
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from gatekeeper.errors import GateError
from gatekeeper.github import change, event
from gatekeeper.github.annotations import annotations
from gatekeeper.github.commands import command, inert_output
from gatekeeper.github.publish import post, read_report
from gatekeeper.render import files, formats, markdown
from gatekeeper.report import GateReport, Results
from gatekeeper.text import quote

LARGEST_SUMMARY = 1_000_000
# Tokens, and the files through which a step talks to the runner.
_WITHHELD = (
    *("GITHUB_TOKEN", "GH_TOKEN", "INPUT_TOKEN", "ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"),
    *("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"),
)


def plan(environ: Mapping[str, str]) -> None:
    trigger = event.read(environ)
    try:
        accepted = change.is_accepted(trigger, environ.get("GATE_ACCEPT_LABEL", ""), environ)
    except GateError as error:
        accepted = False
        print(command("warning", f"The labels could not be read, so the change counts as not accepted. {error}"))
    _set_outputs(environ, {"base": change.base_commit(trigger) or "", "accept": str(accepted).lower()})


def check(environ: Mapping[str, str]) -> None:
    """Leaves reports and a verdict whatever becomes of the run. The action's last step fails on that verdict."""
    folder = Path(tempfile.mkdtemp(prefix="gatekeeper-", dir=event.required(environ, "RUNNER_TEMP")))
    paths = {name: folder / f"report.{suffix}" for name, suffix in formats.SUFFIXES.items() if name != "markdown"}
    template = Path(environ["GATE_TEMPLATE"]) if environ.get("GATE_TEMPLATE") else None
    results = Results(gates=[])
    try:
        status = _run(paths, environ)
        if paths["json"].exists():
            results = read_report(paths["json"])
        if not results.gates or status != results.exit_status:
            raise GateError(f"`gatekeeper check` ended with status {status} and no report to match. See the job's log.")
        text, summary = markdown.render(results, template), markdown.render(results, template, LARGEST_SUMMARY)
    except GateError as error:
        results = _record_error(results, error, paths)
        text = summary = markdown.render(results)
    paths["markdown"] = folder / "report.md"
    files.write(paths["markdown"], text)
    _append(environ, "GITHUB_STEP_SUMMARY", summary)
    for annotation in annotations(results, Path(change.git("rev-parse", "--show-toplevel"))):
        print(annotation)
    _set_outputs(environ, {**paths, "folder": folder, "verdict": results.verdict})


def comment(environ: Mapping[str, str]) -> None:
    """Failing to comment never changes the verdict."""
    try:
        outcome = post(Path(environ["GATE_MARKDOWN"]).read_text(encoding="utf-8"), environ)
        print(command("notice", outcome.message) if outcome.refused else outcome.message)
    except GateError as error:
        print(command("warning", f"The comment was not posted. {error}"))


def _run(paths: Mapping[str, Path], environ: Mapping[str, str]) -> int:
    arguments = [*_words(environ, "policies"), *_words(environ, "arguments")]
    arguments += [word for kind, path in paths.items() for word in (f"--{kind}", str(path))]
    arguments += ["--base", environ["GATE_BASE"]] if environ.get("GATE_BASE") else []
    arguments += ["--accept"] if environ.get("GATE_ACCEPT") == "true" else []
    kept = {name: value for name, value in environ.items() if name not in _WITHHELD}
    # The child stops commands too, but cannot resume them if it is killed.
    with inert_output(environ):
        return subprocess.call([sys.executable, "-P", "-m", "gatekeeper", "check", *arguments], env=kept)


def _words(environ: Mapping[str, str], name: str) -> list[str]:
    try:
        return shlex.split(environ.get(f"GATE_{name.upper()}", ""))
    except ValueError as error:
        raise GateError(f"The action's input {quote(name)} cannot be split into words: {error}.") from None


def _record_error(results: Results, error: GateError, paths: Mapping[str, Path]) -> Results:
    """Write the reports again, so that none of them shows a pass."""
    failure = GateReport(name="gatekeeper", error=error.message)
    results = Results(gates=[*results.gates, failure], versions=results.versions)
    for name, path in paths.items():
        files.write(path, formats.render(name, results))
    return results


def _set_outputs(environ: Mapping[str, str], outputs: Mapping[str, object]) -> None:
    _append(environ, "GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def _append(environ: Mapping[str, str], variable: str, text: str) -> None:
    with open(event.required(environ, variable), "a", encoding="utf-8", newline="\n") as file:
        file.write(text)


def main(step: str, environ: Mapping[str, str]) -> int:
    try:
        {"plan": plan, "check": check, "comment": comment}[step](environ)
    except GateError as error:
        print(command("error", error.message))
        return 2
    return 0


if __name__ == "__main__":
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # what the runner reads, on Windows too
    sys.exit(main(sys.argv[1], os.environ))
