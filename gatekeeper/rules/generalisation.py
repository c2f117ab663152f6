"""Whether the model has learned something that lasts."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field

from gatekeeper.errors import GateError
from gatekeeper.report import Finding
from gatekeeper.rules.base import Amount, AmountSetting, MetricRule
from gatekeeper.rules.limits import Ceiling
from gatekeeper.spec.base import Whole
from gatekeeper.spec.data import DataSpec
from gatekeeper.spec.durations import Length
from gatekeeper.spec.metric import BUILT_IN, MetricSpec
from gatekeeper.text import count, number, quote

if TYPE_CHECKING:
    from gatekeeper.evidence import Evidence

TIE = 1e-9
SCORERS = {
    "neg_log_loss": "log_loss", "neg_brier_score": "brier", "neg_mean_squared_error": "mse",
    "neg_root_mean_squared_error": "rmse", "neg_mean_absolute_error": "mae", "r2": "r2",
    "neg_mean_poisson_deviance": "poisson_deviance", "neg_mean_absolute_percentage_error": "mape",
    "accuracy": "accuracy", "balanced_accuracy": "balanced_accuracy", "matthews_corrcoef": "mcc",
    "roc_auc": "roc_auc", "roc_auc_ovr": "roc_auc", "average_precision": "average_precision",
    "f1": "f1", "f1_macro": "f1", "precision": "precision", "precision_macro": "precision",
    "recall": "recall", "recall_macro": "recall",
}  # fmt: skip


class MaxOverfitGap(Ceiling):
    """Fails when the metric on test rows is worse than on training rows by more than the limit.

    Why it matters: a wide gap means that the model memorises, and is sensitive to the rows that it happens to get.

    What to do: regularise, prune or add data. Forests fit their training rows closely by design; give them room.
    """

    rule: Literal["max_overfit_gap"] = "max_overfit_gap"

    def judge(self, evidence: "Evidence") -> Iterator[Finding]:
        test = self.required(evidence, evidence.value(self.metric, self.aggregate))
        training = self.required(evidence, float(evidence.training_values(self.metric).mean()), " on training rows")
        gap = (test - training) * evidence.metrics[self.metric].sign
        more = f" It is {number(training)} on training rows and {number(test)} on test rows."
        yield self.compared(
            evidence, f"The overfit gap in {quote(self.metric)}", gap, "Regularise the model, or add data.", more
        )


class MaxDegradation(Ceiling):
    """Fails when the latest backtest windows are worse than the earlier ones by more than the limit.

    Why it matters: production resembles the latest windows, and an average over all of them hides a decline.

    What to do: look at what has shifted, or shorten the training window with `max_train`.
    """

    rule: Literal["max_degradation"] = "max_degradation"
    recent: Annotated[Whole, Field(ge=1)] = 1
    """How many windows count as the latest."""

    def misfit(self, metrics: dict[str, MetricSpec], data: DataSpec) -> str | None:
        return None if data.has_time else "It compares backtest windows. Declare `data.time` or `data.ordered`."

    def judge(self, evidence: "Evidence") -> Iterator[Finding]:
        folds, clock = evidence.folds, evidence.table.clock
        assert clock is not None
        if len(folds) <= self.recent:
            raise GateError(
                f"With {count(len(folds), 'window')}, none comes before the latest {self.recent}. "
                "Add folds, or lower `recent`."
            )
        opens = clock.steps[folds.tested[folds.bounds[:-1]]]
        closes = clock.steps[folds.tested[folds.bounds[1:] - 1]]
        if (
            (opens[1:] <= opens[:-1]).any()
            or (closes[1:] < closes[:-1]).any()
            or folds.method.endswith(("kfold", "carlo"))
        ):
            raise GateError("The folds are not successive windows in time. Use `forward_chaining`.")
        is_recent = folds.numbers >= len(folds) - self.recent
        earlier, latest = (
            self.required(evidence, evidence.on(self.metric, rows, self.aggregate)) for rows in (~is_recent, is_recent)
        )
        decline = (latest - earlier) * evidence.metrics[self.metric].sign
        more = (
            f" It is {number(latest)} in the latest "
            f"{'window' if self.recent == 1 else count(self.recent, 'window')} and {number(earlier)} before."
        )
        fix = "Look for what has shifted lately, or train on a sliding window with `max_train`."
        yield self.compared(evidence, f"The decline in {quote(self.metric)}", decline, fix, more)


class BeatsNaive(MetricRule):
    """Fails unless the model is better, by the margin, than the best forecast that needs no model.

    Those are the training rows' prior or mean and, where time is declared, each entity's last known value and its
    seasonal value. They use only labels known at the time. A tie fails.

    Why it matters: 95% accuracy is nothing if 95% of the rows share a class, and many forecasts lose to yesterday.

    What to do: give the model what the naive forecast knows, such as a lag of the target, or ship the naive forecast.
    """

    rule: Literal["beats_naive"] = "beats_naive"
    graded: ClassVar[tuple[str, ...]] = ("margin", "season")
    margin: AmountSetting = Amount(0)
    """Absolute, or a share of the naive value such as `5%`."""
    season: Length | None = None
    """A count of distinct times, or a duration such as `7d`."""

    def misfit(self, metrics: dict[str, MetricSpec], data: DataSpec) -> str | None:
        return "`season` needs `data.time` or `data.ordered`." if self.season and not data.has_time else None

    def as_strict_as(self, other: Self, metrics: dict[str, MetricSpec]) -> bool:
        return other.margin.at_most(self.margin) and other.season in (None, self.season)

    def judge(self, evidence: "Evidence") -> Iterator[Finding]:
        value = self.required(evidence, evidence.value(self.metric, self.aggregate))
        naive, sign = evidence.naive(self.metric, self.aggregate, self.season), evidence.metrics[self.metric].sign
        if naive is None:
            raise GateError(f"{quote(self.metric)} is undefined for every naive forecast. Use another metric.")
        gain, margin, tie = (
            (naive.value - value) * sign,
            self.margin.of(naive.value),
            TIE * max(abs(value), abs(naive.value)),
        )
        beaten = gain > tie and gain >= margin - tie
        shown = (
            number(value, naive.value if abs(gain) > tie else None),
            number(naive.value, value if abs(gain) > tie else None),
        )
        by = f" by {self.margin}" if self.margin.size else ""
        yield self.finding(
            "pass" if beaten else "fail",
            f"{quote(self.metric)} is {shown[0]}, which {'beats' if beaten else 'does not beat'} {naive.name} "
            f"({shown[1]}){by}.",
            observed=value,
            limit=naive.value - sign * margin,
            fix="Give the model more to learn from, such as lags of the target, or use the naive forecast.",
        )


class MaxSelectionOptimism(Ceiling):
    """Fails when a search's own best score is better than its nested score by more than the limit.

    Why it matters: the best of many candidates is partly the luckiest. A wide gap means that the search fits noise.

    What to do: try fewer candidates, or repeat the inner split. Quote the nested score, never `best_score_`.
    """

    rule: Literal["max_selection_optimism"] = "max_selection_optimism"
    metric: str = ""
    """The metric that the search selects by. By default it is read from the search."""

    def needs_each_fold(self, spec: MetricSpec) -> bool:
        return self.aggregate != "pooled"

    def bound_to(self, scoring: str | None, classes: int) -> Self:
        """With the metric that a search with this `scoring` selects by."""
        if scoring is None:
            return self
        own = ("accuracy" if classes else "r2") if scoring == "default" else SCORERS.get(scoring)
        if classes == 2 and scoring.endswith("_macro"):  # ours are then the positive class's alone
            own = "balanced_accuracy" if own == "recall" else None
            if own is None and self.metric in ("", *BUILT_IN):
                raise GateError(
                    f"The search selects by {quote(scoring)}, which no built-in metric equals on two classes. "
                    "Give `max_selection_optimism` a `metric` of your own that does, or select by another scorer."
                )
        if own and self.metric not in ("", own):
            raise GateError(
                f"`max_selection_optimism` has {quote(self.metric)}, but the search selects by {quote(own)}. Use that."
            )
        if not own and not self.metric:
            raise GateError("`max_selection_optimism` needs `metric`, as the search has a scorer of its own.")
        return self.model_copy(update={"metric": own or self.metric})

    def judge(self, evidence: "Evidence") -> Iterator[Finding]:
        if evidence.profile.search_scoring is None:
            yield self.finding("skip", "The model is not a search.")
            return
        sign, scores = evidence.metrics[self.metric].sign, evidence.best_scores()
        # scikit-learn negates losses, and averages over its inner folds.
        claimed = self.required(
            evidence, float(scores.mean()) * -sign if len(scores) else None, " as the search's best score"
        )
        nested = self.required(evidence, evidence.value(self.metric, self.aggregate or "mean"))
        more = f" The search claims {number(claimed)}; nested cross-validation gives {number(nested)}."
        fix = "Try fewer candidates, or repeat the inner split."
        yield self.compared(
            evidence, f"The search's optimism in {quote(self.metric)}", (nested - claimed) * sign, fix, more
        )
