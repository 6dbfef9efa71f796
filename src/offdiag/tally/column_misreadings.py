"""Refuses a finished tally which shows that a column was taken for what it is not."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from offdiag.errors import InputError, option
from offdiag.inputs.assumptions import MAY_BE_FEATURE, doubtful_columns
from offdiag.inputs.coding import NEGATIVE
from offdiag.tally.score_misreadings import is_cut_on_scores
from offdiag.tally.sides import Sides
from offdiag.tally.state import State

# On fewer rows, any good model may be perfect.
FEWEST_ROWS_TO_DOUBT = 8
# On fewer rows, a good model may not show that it beats chance.
FEWEST_ROWS_TO_PROVE = 30


def check_doubtful_columns(state: State) -> None:
    """Judge each column that was taken on weak evidence by the result that it gives."""
    assert state.layout is not None
    for role, column in doubtful_columns(state.assumptions) if state.sets is None else ():
        taken = f"{column} was taken for the {'truth' if role == 'y_true' else 'prediction'}"
        for at, model in enumerate(state.layout.models):
            if model.predictions != "given" and state.n >= FEWEST_ROWS_TO_DOUBT and is_cut_on_scores(state, at):
                raise InputError(
                    f"{taken}, but it follows exactly from the scores, as a prediction would. Name the true labels "
                    f"with {option('y_true')}, also if they are these."
                )
            if result := _unlikely_result(state, at):
                raise InputError(
                    f"{taken}, which makes the model {result}. Name the columns with {option('y_true')} and "
                    f"{option('y_pred')}, also if they are these."
                )


def _unlikely_result(state: State, at: int) -> str | None:
    assert state.layout is not None
    predictions, sides = state.layout.models[at].predictions, Sides.of(state, at)
    if predictions == "given" and (sides.truth == sides.pred).all():
        return "perfect"
    if predictions == "given" and sides.lead_over_chance() < -3:
        return "far worse than chance"
    if (sides.pred == NEGATIVE).any():
        # A cut on one column predicts the other class without naming it.
        is_other = ~np.isin(sides.truth, sides.pred)
        sides = replace(sides, pred=np.where(sides.pred == NEGATIVE, sides.truth[is_other.argmax()], sides.pred))
    must_prove = MAY_BE_FEATURE in state.assumptions and predictions != "absent" and state.n >= FEWEST_ROWS_TO_PROVE
    # Among many rows, a feature that the model used also beats chance, but only slightly.
    if must_prove and (sides.lead_over_chance() < 2 or sides.kappa() < 0.2):
        return "little better than chance, as a mere feature would"
    return None
