"""A small forest that stands in for the user's model, and its losses under two splits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.screens.skill import skill_alone

FOREST_ROWS = 2_000
FOREST_COLUMNS = 30
NEIGHBOURS = 3
NEIGHBOUR_PROBES = 600
PARTS = 3
TREES = 8
LEAST_SKILL = 0.05
FEW_ROWS = 600  # so few that twice the trees, each choosing its best cuts, cost little


@dataclass(frozen=True)
class Forest:
    """Randomised trees, which can learn a subject or a period by heart as a team's own model would."""

    inputs: Array
    answers: Array
    seed: int

    @classmethod
    def on(cls, sample: Sample, columns: Sequence[Column], answers: Array | None = None) -> "Forest":
        if len(columns) > FOREST_COLUMNS:
            columns = sorted(columns, key=lambda column: -skill_alone(sample, column))[:FOREST_COLUMNS]
        if answers is None:
            answers = sample.outcomes
        inputs = [column.ranks for column in columns] or [np.zeros(len(sample))]
        return cls(np.column_stack(inputs).astype(np.float32), answers.reshape(len(sample), -1), sample.seed)

    def predict(self, train: Array, test: Array) -> Array:
        from sklearn.tree import DecisionTreeRegressor  # 50 ms, which a table with no suspect need not pay

        few, random = len(self.inputs) <= FEW_ROWS, np.random.RandomState(self.seed % 2**32)
        tried = int(np.ceil(0.6 * self.inputs.shape[1]))
        tree = DecisionTreeRegressor(splitter="best" if few else "random", max_features=tried, random_state=random)
        predictions = []
        for _ in range(2 * TREES if few else TREES):
            rows = random.choice(train, len(train)) if few else train
            tree.fit(self.inputs[rows], self.answers[rows], check_input=False)
            predictions.append(tree.predict(self.inputs[test], check_input=False))
        return np.asarray(np.mean(predictions, axis=0)).reshape(len(test), -1)

    def variance(self, rows: Array) -> float:
        """The loss of predicting the mean."""
        return float(self.answers[rows].var(axis=0).sum())

    def losses(self, train: Array, test: Array) -> Array:
        return np.asarray(np.square(self.predict(train, test) - self.answers[test]).sum(axis=1))

    def by_neighbours(self, rows: Array, units: Array, groups: Array) -> "Contrast | None":
        """Nearest neighbours from other units against those from other groups, if the nearest mostly share a group.

        They recognise a subject from a row or two, where trees need many.
        """
        points, answers = self.inputs[rows], self.answers[rows]
        probes = np.arange(min(len(rows), NEIGHBOUR_PROBES))
        squares = np.square(points).sum(axis=1) - 2 * points[probes] @ points.T
        losses = []
        for labels in (units, groups):
            squares[labels[probes, None] == labels] = np.inf
            if labels is units and np.mean(groups[squares.argmin(axis=1)] == groups[probes]) < 0.5:
                return None
            nearest = np.argpartition(squares, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
            losses.append(np.square(answers[nearest].mean(axis=1) - answers[probes]).sum(axis=1))
        return Contrast(losses[0], losses[1], self.variance(rows))

    def errors_on_unseen(self, rows: Array, labels: Array) -> Array:
        """Each row's error, from a forest that saw no row with its label."""
        codes = np.unique(labels, return_inverse=True)[1]
        parts = np.random.default_rng(self.seed).permutation(codes.max() + 1)[codes] % PARTS
        return np.asarray(self.held_out(rows, parts) - self.answers[rows])

    def held_out(self, rows: Array, parts: Array) -> Array:
        """Each row's prediction by a forest that saw only the other parts."""
        predictions = np.zeros((len(rows), self.answers.shape[1]))
        for part in np.unique(parts):
            held = parts == part
            if not held.all():
                predictions[held] = self.predict(rows[~held], rows[held])
        return predictions


@dataclass(frozen=True)
class Contrast:
    """The same test rows' losses under a split that ignores a column, and under one that respects it."""

    ignoring: Array
    respecting: Array
    naive: float

    @property
    def ratio(self) -> float:
        return float(self.respecting.mean() / max(self.ignoring.mean(), 1e-6 * self.naive))

    @property
    def skill(self) -> float:
        return float(1 - self.ignoring.mean() / self.naive)

    @property
    def drop(self) -> float:
        """In R²."""
        return float((self.respecting.mean() - self.ignoring.mean()) / self.naive)

    @property
    def learns(self) -> bool:
        """If the forest has no skill, and loses none, the two losses differ by chance."""
        return max(self.skill, self.drop / 2) >= LEAST_SKILL

    @property
    def z(self) -> float:
        gaps = self.respecting - self.ignoring
        return float(gaps.mean() * np.sqrt(len(gaps)) / max(gaps.std(), 1e-300))
