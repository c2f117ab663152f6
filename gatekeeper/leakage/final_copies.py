"""A final test set that repeats the rows that were cross-validated."""

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.data.hashing import scramble
from gatekeeper.data.table import Table
from gatekeeper.leakage.suspects import PROOF_OF_COPIES, Detected, Detection, Suspect


def with_final_copies(found: Detected, table: Table, final: Array) -> Detected:
    detection = found.get("duplicate_leakage")
    if not isinstance(detection, Detection) or (share := _copied_share(table, final)) < PROOF_OF_COPIES:
        return found
    said = f"{share:.0%} of the final test rows are copies of cross-validated rows, beyond the table's own repeats."
    suspect = Suspect(columns=[], proof=True, evidence=said, fix="Take the final test set from other rows.")
    return found | {"duplicate_leakage": Detection(suspects=[*detection.suspects, suspect])}


def _copied_share(table: Table, final: Array) -> float:
    """The share of final rows that also occur elsewhere, less the share of the other rows that do."""
    hashes = scramble(table.feature_hashes) ^ table.y.astype(float).view(np.uint64)
    _, inverse, counts = np.unique(hashes[~final], return_inverse=True, return_counts=True)
    return float(np.isin(hashes[final], hashes[~final]).mean() - (counts[inverse] > 1).mean())
