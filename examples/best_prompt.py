"""Picks the best of several prompts from their wordy answers.

The answers are simulated, so that this runs with no language model. Yours need the same four columns: a row for each
prompt and ticket. Writes answers.csv, prompts.html and ranking.png to the folder given, or the current one.
"""

import csv
import sys
from pathlib import Path

import numpy as np

import offdiag as od

TEAMS = ["billing", "delivery", "returns", "account"]
TICKETS = 400
# For each prompt: how hard a ticket it can route, how often it names no single team, and how it words an answer.
PROMPTS = {
    "bare": (0.70, 0.01, "{team}"),
    "polite": (0.74, 0.04, "Happy to help! I would send this one to {team}."),
    "examples": (0.90, 0.01, "Team: {team}"),
    "reasoning": (0.93, 0.15, "Going by what the customer asks for, it belongs with **{team}**."),
    "persona": (0.72, 0.05, "Speaking as your support lead: {team}, no doubt."),
}
EVASIONS = ["It could be billing or returns.", "I need more details to route this ticket."]


def simulated_answers(random):
    teams, hardness = random.choice(TEAMS, TICKETS), random.random(TICKETS)
    for prompt, (skill, evasive, wording) in PROMPTS.items():
        for ticket, team in enumerate(teams):
            guess = team if hardness[ticket] + random.normal(0, 0.1) < skill else random.choice(TEAMS)
            answer = random.choice(EVASIONS) if random.random() < evasive else wording.format(team=guess)
            yield prompt, ticket, team, answer


folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
answers = folder / "answers.csv"
with answers.open("w", newline="") as file:
    csv.writer(file).writerows([("prompt", "ticket", "team", "answer"), *simulated_answers(np.random.default_rng(0))])

# An answer that names two teams, or none, counts as wrong.
result = od.compare("team", "answer", model="prompt", id="ticket", labels=TEAMS, extract=True, data=answers)
print(result.ranking, result.rank("invalid_rate"), sep="\n\n")
result.save(folder / "prompts.html")
result.ranking.save(folder / "ranking.png")

if result.ranking.winner:
    print(f"\nUse the prompt {result.ranking.winner!r}.")
else:
    print(f"\nThese tickets cannot choose among {result.ranking.contenders}. Take the cheapest, or label more.")
