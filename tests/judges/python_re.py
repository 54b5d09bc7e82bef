"""Python's regular expressions, whose meaning a recipe's must have."""

import re
import warnings


def finds(compiled, text):
    try:
        return compiled.search(text) is not None
    except SystemError:
        # Python 3.11 can find a match, then fail to report a group inside a possessive repeat.
        return True


def search(patterns, texts):
    """For each pattern, whether it is found in each text; None for a pattern that is refused."""
    results = []
    for pattern in patterns:
        try:
            with warnings.catch_warnings(action="ignore"):
                compiled = re.compile(pattern)
        except (re.error, OverflowError, ValueError):
            results.append(None)
        else:
            results.append([finds(compiled, text) for text in texts])
    return results
