"""Prints what Python's `re` knows of Unicode as C++ tables. The build runs it."""

import re
import sys

CHARACTERS = "".join(map(chr, range(sys.maxunicode + 1)))


def print_table(kind, name, pairs):
    print(f"constexpr {kind} {name}[] = {{")
    for first, second in pairs:
        print(f"    {{{first}, {second}}},")
    print("};")


def runs(category):
    return [(run.start(), run.end() - 1) for run in re.finditer(category + "+", CHARACTERS)]


def case_pairs():
    """Each character with the first that is its equal when case is ignored, if that is another."""
    first_of = {}
    for character in CHARACTERS:
        if character.lower() != character or character.upper() != character:
            first = first_of.setdefault(character.lower()[0].upper(), character)
            if first != character:
                yield ord(character), ord(first)


print_table("CharRange", "kDigits", runs(r"\d"))
print_table("CharRange", "kSpaces", runs(r"\s"))
print_table("CharRange", "kWordCharacters", runs(r"\w"))
print_table("CasePair", "kCasePairs", case_pairs())
