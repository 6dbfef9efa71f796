"""Quotes the words of a command that a user will paste into a shell."""

import shlex


def shell_word(word: str) -> str:
    """Output spells out control characters, so they are written in the one way that a shell reads back."""
    if word.isprintable():
        return shlex.quote(word)
    plain = (c if c.isprintable() and c not in "\\'" else None for c in word)
    escaped = (
        c or "".join(f"\\{byte:03o}" for byte in own.encode(errors="surrogateescape"))
        for c, own in zip(plain, word, strict=True)
    )
    return f"$'{''.join(escaped)}'"
