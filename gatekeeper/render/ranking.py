"""The result of `gatekeeper compare`."""

from gatekeeper.render import inert
from gatekeeper.render.blocks import MOST_ROWS, Column, Table, between, figure, intervals
from gatekeeper.render.terminal import table_lines
from gatekeeper.report import RankedModel, Ranking
from gatekeeper.text import count, listing, number, quote, signed


def terminal(ranking: Ranking) -> str:
    lines = [inert.bare(_headline(ranking)), inert.plain(_conclusion(ranking)), "", *table_lines(_table(ranking))]
    return inert.log("\n".join(lines)) + "\n"


def markdown(ranking: Ranking) -> str:
    from gatekeeper.render.markdown import table  # Jinja is slow to import, and the terminal does without

    headline, conclusion = inert.markdown(_headline(ranking)), inert.markdown(_conclusion(ranking))
    return f"### {headline}\n{conclusion}\n\n{table(_table(ranking))}\n"


def _headline(ranking: Ranking) -> str:
    return (
        f"{quote(ranking.name)}: {count(len(ranking.models), 'model')} by {quote(ranking.metric)} "
        f"({ranking.direction} is better), on the same {count(ranking.folds, 'fold')} by {quote(ranking.split)}"
    )


def _conclusion(ranking: Ranking) -> str:
    if not ranking.models:
        return "No model was scored."
    best, *others = ranking.models
    if close := [model.model for model in others if not _is_shown_worse(model)]:
        return f"{quote(best.model)} is first, but this data cannot tell it from {listing(close)}."
    return f"{quote(best.model)} is first" + (", by more than noise." if others else ".")


def _is_shown_worse(model: RankedModel) -> bool:
    return model.interval is not None and not model.interval[0] <= 0 <= model.interval[1]


def _table(ranking: Ranking) -> Table:
    models = ranking.models
    pairs = [model.interval if place else None for place, model in enumerate(models)]
    others = list(dict.fromkeys(name for model in models for name in model.metrics if name != ranking.metric))
    return Table.of(
        Column("Rank", [str(place + 1) for place in range(len(models))]),
        Column("Model", [quote(model.model) for model in models], numeric=False),
        Column(quote(ranking.metric), [number(model.value) for model in models]),
        Column("Against the first", [signed(model.difference) if place else "" for place, model in enumerate(models)]),
        Column("95% interval", [between(pair, with_sign=True) for pair in pairs]),
        Column("Around zero", intervals(pairs), numeric=False),
        Column("Folds won", [f"{model.folds_won:,}" for model in models]),
        *(Column(quote(name), [figure(model.metrics.get(name)) for model in models]) for name in others[:MOST_ROWS]),
    )
