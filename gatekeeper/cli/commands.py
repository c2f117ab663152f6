"""One function for each command. Each imports only what it needs, since imports are most of a small run."""

import gc
import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from gatekeeper.engine import machine
from gatekeeper.errors import GateError
from gatekeeper.gate.options import Options
from gatekeeper.render import files, formats
from gatekeeper.render.inert import log
from gatekeeper.text import count, quote


def _options(arguments: Namespace, *names: str) -> Options:
    machine.cap_threads()
    cache = False if arguments.no_cache else arguments.cache_dir or True
    return Options(cache=cache, **{name: getattr(arguments, name) for name in ("jobs", "scheduler", *names)})


def _collect_from_here() -> None:
    gc.freeze()
    gc.enable()


def _deliver(arguments: Namespace, summary: Callable[[bool], str], reports: Mapping[str, Callable[[], str]]) -> bool:
    """Write every report that can be written, and say whether all could."""
    wanted = {name: place for name in reports if (place := getattr(arguments, name))}
    stream = sys.stderr if "-" in wanted.values() else sys.stdout
    failures = []
    for name, place in wanted.items():
        try:
            if place == "-":
                sys.stdout.write(reports[name]())
            else:
                files.write(Path(place), reports[name]())
        except GateError as error:
            failures.append(error.message)
    stream.write(summary(stream.isatty() and not os.environ.get("NO_COLOR")))
    stream.flush()
    for failure in failures:
        print(log(f"ERROR {failure}"), file=sys.stderr)
    return not failures


def check(arguments: Namespace) -> int:
    options = _options(arguments, "base", "accept", "final", "strict", "predictions")
    from gatekeeper.gate.run import Run
    from gatekeeper.render import terminal

    _collect_from_here()
    run = Run(arguments.policies, options)
    reports = {name: partial(formats.render, name, run.results, arguments.template) for name in formats.SUFFIXES}
    delivered = _deliver(arguments, lambda colour: terminal.render(run.results, colour, arguments.verbose), reports)
    if run.predictions is not None:
        files.write(arguments.predictions, run.predictions)
    return run.results.exit_status if delivered else 2


def compare(arguments: Namespace) -> int:
    options = _options(arguments)
    from gatekeeper.gate.compare import compare as rank
    from gatekeeper.render import ranking

    _collect_from_here()
    ranked = rank(arguments.policy, [arguments.first, *arguments.others], options)
    reports = {"json": lambda: ranked.model_dump_json(indent=1) + "\n", "markdown": lambda: ranking.markdown(ranked)}
    return 0 if _deliver(arguments, lambda _: ranking.terminal(ranked), reports) else 2


def init(arguments: Namespace) -> int:
    machine.cap_threads()
    from gatekeeper.starter.draft import Draft

    _collect_from_here()
    draft = Draft(
        arguments.data, arguments.target, arguments.model, arguments.output, arguments.set, arguments.workflow
    )
    print(log("\n".join(draft.write())))
    return 0


def validate(arguments: Namespace) -> int:
    from gatekeeper.policy.discovery import find
    from gatekeeper.policy.loading import load

    status = 0
    for path in find(arguments.policies):
        try:
            print(log(f"OK {quote(path)}: {count(len(load(path).rules), 'active rule')}"))
        except GateError as error:
            print(log(f"ERROR {error.message}"), file=sys.stderr)
            status = 2
    return status


def publish(arguments: Namespace) -> int:
    from gatekeeper.github.publish import publish as post

    print(post(arguments.report, os.environ))
    return 0


def explain(arguments: Namespace) -> int:
    from gatekeeper.rules import manual

    print(manual.explanation(arguments.rule) if arguments.rule else manual.overview())
    return 0


def schema(arguments: Namespace) -> int:
    from gatekeeper.policy.schema import json_schema

    print(json.dumps(json_schema(), indent=2))
    return 0
