def checked_pattern(value: object) -> str:
    return str(value)
