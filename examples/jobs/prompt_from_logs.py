"""Ranks prompts from their logs of Inspect, one log for each. Eight questions cannot tell these two apart.

The logs are of scripted models; examples/make_logs makes them. ../best_prompt.py does the same from a table of answers.
"""

from pathlib import Path

import offdiag as od

LOGS = Path(__file__).parents[1] / "logs" / "inspect"

result = od.compare(data={"weak": LOGS / "quiz_weak.eval", "strong": LOGS / "quiz_strong.eval"})
print(result.ranking)
print("Winner:", result.ranking.winner, "Contenders:", result.ranking.contenders)

print("\nQuestions that only 'weak' gets wrong:")
for row in result["strong"].rows("fixed", limit=3):
    print(row)
