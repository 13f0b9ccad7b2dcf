"""Markdown tables, printed a row at a time."""


def table(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def number(value):
    return "-" if value is None else f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def numbers(values):
    return " / ".join(map(number, values))


def verdict(goals):
    """From pairs of a target's text and whether it is met."""
    return ", ".join(text + ("" if met else " **missed**") for text, met in goals)
