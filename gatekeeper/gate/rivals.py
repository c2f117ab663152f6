"""What the candidate is compared with: the base commit, the policy's `baseline`, or both."""

from pathlib import Path

import numpy as np

from gatekeeper.engine.evaluation import Evaluation
from gatekeeper.errors import GateError
from gatekeeper.evidence import Evidence, Rival
from gatekeeper.gate import describe, stored
from gatekeeper.gate.base import Base
from gatekeeper.gate.options import Options
from gatekeeper.gate.study import Study
from gatekeeper.report import Comparison
from gatekeeper.spec.model import StoredPredictions
from gatekeeper.text import quote


class Rivals:
    """`base` is the base's side, the reason why its policy cannot be read, or None."""

    def __init__(self, study: Study, options: Options, base: Base | GateError | None) -> None:
        self.study, self.options = study, options
        self.base = base if isinstance(base, Base) else None
        self.unreadable = base.message if isinstance(base, GateError) else None
        self.origin = options.baseline or study.policy.document.baseline
        self.is_judged = any(rule.rule == "no_regression" for rule, _ in study.policy.rules)
        self._baseline: Evaluation | None = None

    def gather(self) -> list[Rival]:
        found = [self.base.rival()] if self.base else []
        if self.unreadable:
            found.append(Rival(f"the base {quote(self.options.base)}", problem=self.unreadable))
        try:
            return [*found, self._baseline_rival()] if self.origin else found
        except GateError as error:
            if not self.is_judged and not self.options.accept:
                raise GateError(f"The baseline cannot run: {error.message}", ("baseline",), error.traceback) from None
            return [*found, Rival("the baseline", problem=error.message)]

    def _baseline_rival(self) -> Rival:
        study, everything = self.study, np.arange(len(self.study.folds.tested))
        if isinstance(self.origin, StoredPredictions):
            answers = stored.read(Path(self.origin.predictions), study.table, study.folds)
        else:
            assert self.origin is not None
            source = study.side.source(self.origin, "baseline")
            evaluation = study.evaluation(source, study.side.profile(source).result(), "Its fold {}")
            answers, self._baseline = evaluation.result().answers, evaluation
        return Rival("the baseline", answers, everything)

    @property
    def evaluations(self) -> list[Evaluation]:
        """Those that ran to their end, the base's first."""
        return [found for found in (self.base.evaluation if self.base else None, self._baseline) if found]

    @property
    def earlier_features(self) -> frozenset[str]:
        return frozenset(self.base.features if self.base and self.base.features else self.study.table.features)

    @property
    def obstacle(self) -> str | None:
        """Why the two policies cannot be fully compared."""
        if self.base and not self.base.rows_compared and self.study.spec.prepare:
            return self.base.problem  # so nothing says which rows or labels `prepare` now changes
        return self.unreadable

    def notes(self, evidence: Evidence) -> list[str]:
        unjudged = [] if self.is_judged else evidence.rivals
        return [f"Not compared with {rival.name}: {rival.problem}" for rival in unjudged if rival.problem]

    def comparison(self, evidence: Evidence) -> Comparison | None:
        if not evidence.rivals:
            return None
        (_, answers, positions, *_), features = evidence.rivals[0], self.study.table.features
        by_base = self.base or self.unreadable
        before = self.base.evaluation if self.base else self._baseline
        ours = evidence.evaluation.result().answers
        identical = answers is not None and positions is not None and ours.take(positions).equals(answers)
        return Comparison(
            against=str(self.options.base) if by_base or self.origin is None else describe.label(self.origin),
            commit=self.base.checkout.commit if self.base else None,
            features_added=[name for name in features if name in evidence.new_features],
            features_removed=sorted(self.earlier_features - set(features)),
            parameters=describe.parameter_changes(before.profile, evidence.profile) if before else [],
            policy=evidence.policy_changes or [],
            identical_predictions=identical,
        )
