"""What sets a column made from the target apart from an honest one that predicts as well."""

from collections.abc import Sequence

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.screens.skill import RIDGE_ROWS, linear_terms
from gatekeeper.leakage.screens.target.fitting import standardised

FEWEST_ROWS = 250  # with fewer, a real relation would not show
JOINT_Z = 2.8
UNRELATED = 0.07  # a correlation that counts as none, however many rows show it


def depends_only_on_target(sample: Sample, views: Sequence[Array], others: Sequence[Column]) -> bool:
    """Among diamonds of one price, carat still goes with clarity. A column made from the price goes with nothing."""
    if len(sample) < FEWEST_ROWS or not others:
        return False
    rows = sample.shuffled[:RIDGE_ROWS]
    left = np.column_stack([sample.apart_from_target(view)[rows] for view in views])
    terms = linear_terms(sample, others)
    weights = np.linalg.solve(terms.T @ terms + np.eye(terms.shape[1]), terms.T @ sample.outcomes[rows, 0])
    terms[:, 0] = terms @ weights  # their joint prediction, where a real relation shows soonest
    # Each row's own product sets the error, since the spread that is left differs much between classes.
    left, terms = standardised(left), standardised(terms)
    correlations = left.T @ terms
    scores = np.nan_to_num(correlations / np.sqrt(np.square(left).T @ np.square(terms)))
    chance = np.sqrt(2 * np.log(2 * scores.size)) + 1
    chances = np.full(scores.shape, chance)
    chances[0, 0] = JOINT_Z
    one_stands_out = ((np.abs(scores) > chances) & (np.abs(correlations) > UNRELATED)).any()
    many_lean = np.square(scores).mean() > 2 + 4 / scores.size and np.square(correlations).mean() > UNRELATED**2 / 4
    return not (one_stands_out or many_lean)
