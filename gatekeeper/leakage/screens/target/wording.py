"""What every finding of target leakage says."""

from collections.abc import Sequence

from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.suspects import Suspect, how_to_drop
from gatekeeper.text import quote


def leak(
    names: Sequence[str], evidence: str, *, proof: bool = False, observed: float | None = None, pooling: str = ""
) -> Suspect:
    """`pooling` is given where the column was made from several rows' labels: it ends the sentence on what to do."""
    return Suspect(
        columns=list(names),
        proof=proof,
        evidence=evidence,
        fix=how_to_drop(names, pooling),
        observed=observed,
        remedy="drop",
        across_rows=bool(pooling),
    )


def target_of(sample: Sample) -> str:
    return quote(sample.target.name)


def percent(share: float) -> str:
    """Never rounded up to 100%."""
    if share >= 1:
        return "100%"
    return f"{share:.0%}" if share < 0.99 else f"{min(share, 0.999):.1%}"
