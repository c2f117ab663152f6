"""The commands and their options."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from gatekeeper import __version__
from gatekeeper.render.formats import SUFFIXES


def _jobs(text: str) -> int | None:
    if text != "-1" and (not text.isdecimal() or int(text) < 1):
        raise ArgumentTypeError("should be a whole number from 1")
    return None if text == "-1" else int(text)


def _policies(command: ArgumentParser) -> None:
    command.add_argument("policies", nargs="*", type=Path, metavar="POLICY_OR_FOLDER", help="default: policies/")


def _running(command: ArgumentParser) -> None:
    command.add_argument(
        "--jobs", type=_jobs, metavar="N", help="at most this many workers (default: by cores and memory)"
    )
    command.add_argument("--scheduler", metavar="ADDRESS", help="fit the folds on this Dask cluster")
    command.add_argument("--cache-dir", type=Path, metavar="DIR", help="default: gatekeeper in your cache folder")
    command.add_argument("--no-cache", action="store_true", help="neither read nor write the cache")


def _reports(command: ArgumentParser, formats: tuple[str, ...]) -> None:
    for name in formats:
        command.add_argument(f"--{name}", metavar="FILE", help=f"write the {name} report; - is standard output")


def parser() -> ArgumentParser:
    top = ArgumentParser(
        prog="gatekeeper",
        description="A quality gate and backtesting checker for machine-learning pull requests.",
        epilog="Exit status: 0 pass, 1 fail, 2 error.",
    )
    top.add_argument("--version", action="version", version=f"gatekeeper {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    check = command("check", "cross-validate each policy's model and judge it")
    _policies(check)
    _reports(check, tuple(SUFFIXES))
    check.add_argument("--template", type=Path, metavar="FILE", help="a Jinja2 template for the Markdown report")
    check.add_argument(
        "--predictions", type=Path, metavar="FILE", help="write one gate's out-of-fold predictions (.csv or .parquet)"
    )
    check.add_argument("--base", metavar="REF", help="compare with the model and the policy at this git commit")
    check.add_argument(
        "--accept", action="store_true", help="a weaker policy, or a base that no longer runs, only warns"
    )
    check.add_argument("--final", action="store_true", help="also score the final test set")
    check.add_argument("--strict", action="store_true", help="warnings fail")
    check.add_argument("--verbose", "-v", action="store_true", help="show folds, diagnosis and every check")
    _running(check)

    compare = command("compare", "rank models on the same folds")
    compare.add_argument("policy", type=Path, metavar="POLICY")
    compare.add_argument("first", metavar="MODEL", help="file.py:name or package.module:name")
    compare.add_argument("others", nargs="+", metavar="MODEL")
    _reports(compare, ("json", "markdown"))
    _running(compare)

    init = command("init", "write a first policy from a data file")
    init.add_argument("data", type=Path, metavar="DATA")
    init.add_argument("--target", required=True, metavar="COLUMN", help="the column to predict")
    init.add_argument("--model", metavar="REF", help="file.py:name (default: write a starter model)")
    init.add_argument("--output", type=Path, metavar="POLICY", help="default: policies/NAME.yaml")
    init.add_argument("--workflow", action="store_true", help="also write .github/workflows/gatekeeper.yml")
    init.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a data setting, such as encoding=cp1252 or time=day",
    )

    _policies(command("validate", "check the policies alone; imports no user code, fits nothing"))
    command("publish", "post or update the pull request's comment").add_argument(
        "report", type=Path, metavar="REPORT.json"
    )
    command("explain", "say what a rule detects, why it matters and what to do").add_argument(
        "rule", nargs="?", metavar="RULE"
    )
    command("schema", "print the policy's JSON Schema, for editors")
    return top
