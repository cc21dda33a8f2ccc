"""Options that are spelled as words."""

import enum
from typing import TypeVar

Choice = TypeVar("Choice", bound=enum.Enum)


def choose(argument: str, word: str, choices: type[Choice]) -> Choice:
    if word not in choices.__members__:
        raise ValueError(f"`{argument}` must be one of {list(choices.__members__)}, not {word!r}")
    return choices[word]
