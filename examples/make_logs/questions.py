"""The questions that both tools are run on, and two scripted models that answer them."""

import random

MOODS = ["angry", "calm", "delighted"]
_REMARKS = {
    "angry": ["It broke on the first day", "Nobody answers my calls", "I was charged twice", "The café lied to me"],
    "calm": ["It came on Tuesday", "The box is brown", "I have read the leaflet", "It has two buttons"],
    "delighted": ["Best kettle ever", "They fixed it in an hour", "My son adores it", "Worth every penny"],
}
REMARKS = [
    {"text": _REMARKS[mood][at], "mood": mood, "shop": "web" if at % 2 else "phone", "stars": 1 + 2 * MOODS.index(mood)}
    for at in range(4)
    for mood in MOODS
]
# The choices differ in length, and some in their bytes too, so that each normalisation picks its own.
QUIZ = [
    {"question": question, "choices": choices, "answer": answer}
    for question, choices, answer in [
        ("What do bees make?", ["honey", "very small hats", "ink"], 0),
        ("What melts in the sun?", ["a granite step", "ice", "iron"], 1),
        ("Which one is a dessert?", ["salt", "tin", "crème brûlée"], 2),
        ("What has eight legs?", ["a garden spider", "a cow", "a hen"], 0),
        ("Which is a city?", ["Tuesday", "東京", "a wheelbarrow"], 1),
        ("What do you row?", ["a hill", "an egg", "a little boat"], 2),
        ("What falls in winter?", ["snow", "ripe strawberries", "tea"], 0),
        ("What tells the time?", ["a sock", "a kitchen clock", "mud"], 1),
    ]
]
SUMS = [{"question": f"What is {a} plus {a * a}?", "total": str(a + a * a)} for a in range(2, 10)]
SKILL = {"weak": 0.5, "strong": 0.8}


def dice(*seed):
    return random.Random(repr(seed))


def chosen(model, question, right, choices, epoch=1):
    """The right answer as often as the model's skill has it, and else another."""
    roll = dice(model, question, epoch)
    return right if roll.random() < SKILL[model] else roll.choice([each for each in choices if each != right])
