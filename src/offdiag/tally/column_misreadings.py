"""Refuses a finished tally which shows that a column was taken for what it is not."""

from __future__ import annotations

from offdiag.errors import InputError, option
from offdiag.inputs.assumptions import doubtful_columns
from offdiag.tally.score_misreadings import is_cut_on_scores
from offdiag.tally.sides import Sides
from offdiag.tally.state import State

# On fewer rows, any good model may be perfect.
FEWEST_ROWS_TO_DOUBT = 8


def check_doubtful_columns(state: State) -> None:
    """A result that is perfect, or far below chance, shows that a column was taken for what it is not."""
    assert state.layout is not None
    for role, column in doubtful_columns(state.assumptions) if state.sets is None else ():
        taken = f"{column} was taken for the {'truth' if role == 'y_true' else 'prediction'}"
        for at, model in enumerate(state.layout.models):
            sides = Sides.of(state, at)
            if model.predictions != "given":
                if state.n >= FEWEST_ROWS_TO_DOUBT and is_cut_on_scores(state, at):
                    raise InputError(
                        f"{taken}, but it follows exactly from the scores, as a prediction would. Name the true labels "
                        f"with {option('y_true')}, also if they are these."
                    )
            elif (perfect := (sides.truth == sides.pred).all()) or sides.lead_over_chance() < -3:
                raise InputError(
                    f"{taken}, which makes the model {'perfect' if perfect else 'far worse than chance'}. Name the "
                    f"columns with {option('y_true')} and {option('y_pred')}."
                )
