"""Scores an entity tagger by whole entities, and looks at its mistakes.

The sentences are made from templates, and the tagger only knows a list of names. Writes tagger.html to the current
folder.
"""

from itertools import product

import offdiag as od

NAMES = {
    "PER": ["Ada Lovelace", "Alan Turing", "Grace Hopper", "Jack London", "Marie Curie"],
    "LOC": ["London", "New York", "Paris", "Cape Town"],
    "ORG": ["Red Cross", "Bank of England", "Paris Opera"],
}
TEMPLATE = ["PER", "left", "LOC", "to", "join", "the", "ORG", "."]
KNOWN = {"Ada": "B-PER", "Alan": "B-PER", "Grace": "B-PER", "Jack": "B-PER", "Marie": "B-PER"}
KNOWN |= {"Lovelace": "I-PER", "Turing": "I-PER", "Hopper": "I-PER", "Curie": "I-PER"}
KNOWN |= {"London": "B-LOC", "Paris": "B-LOC", "New": "B-LOC", "York": "I-LOC", "England": "B-LOC"}
KNOWN |= {"Red": "B-ORG", "Cross": "I-ORG", "Bank": "B-ORG"}


def tagged_words(names):
    for slot in TEMPLATE:
        if slot not in names:
            yield slot, "O"
        for at, word in enumerate(names.get(slot, "").split()):
            yield word, f"{'I' if at else 'B'}-{slot}"


sentences = [list(tagged_words(dict(zip(NAMES, names, strict=True)))) for names in product(*NAMES.values())]
words = [[word for word, _ in sentence] for sentence in sentences]
truth = [[tag for _, tag in sentence] for sentence in sentences]
predicted = [[KNOWN.get(word, "O") for word in sentence] for sentence in words]

report = od.evaluate(truth, predicted, task="spans", show={"words": words})
print(report)
print(*report.rows("ORG", limit=2), sep="\n")
report.save("tagger.html")
