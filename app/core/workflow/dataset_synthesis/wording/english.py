"""English for the names in a schema: words, plurals, and the forms of a verb phrase."""

import re
from dataclasses import dataclass

PREPOSITIONS = frozenset(
    ["about", "as", "at", "by", "for", "from", "in", "into", "of", "on", "to", "under", "with"]
)
PEOPLE = frozenset(
    [
        "actor",
        "artist",
        "author",
        "customer",
        "director",
        "doctor",
        "employee",
        "member",
        "patient",
        "people",
        "person",
        "player",
        "student",
        "teacher",
        "user",
    ]
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_PLURALS = {"person": "people", "child": "children", "medium": "media", "man": "men"}
_UNCHANGED = frozenset(
    ["data", "equipment", "information", "media", "people", "series", "software", "species"]
)
_IRREGULAR = dict(
    pair.split(":")
    for pair in [
        "bought:buy",
        "had:have",
        "has:have",
        "held:hold",
        "knew:know",
        "known:know",
        "led:lead",
        "made:make",
        "paid:pay",
        "received:receive",
        "repaid:repay",
        "sent:send",
        "sold:sell",
        "spoke:speak",
        "taught:teach",
        "withdrew:withdraw",
        "won:win",
        "written:write",
        "wrote:write",
    ]
)


def words(name: str) -> list[str]:
    """`ACTED_IN`, `actedIn` and `Acted In` all give acted, in."""
    spoken = _WORD.findall(name) if name.isascii() else re.split(r"[\W_]+", name)
    return [word.lower() for word in spoken if word] or [name]


def is_plural(noun: str) -> bool:
    return noun.endswith("s") and not noun.endswith(("ss", "us", "is", "alias"))


def plural(noun: str) -> str:
    head, of, tail = noun.partition(" of ")
    *first, last = head.split(" ")
    if not last.isascii() or not last[-1:].isalpha():
        return f"{noun} nodes"
    if last in _PLURALS:
        last = _PLURALS[last]
    elif last in _UNCHANGED or is_plural(last):
        pass
    elif re.search(r"[^aeiou]y$", last):
        last = last[:-1] + "ies"
    else:
        last += "es" if last.endswith(("s", "x", "z", "ch", "sh")) else "s"
    return " ".join([*first, last]) + of + tail


def stems(word: str) -> list[str]:
    """What the base form of an inflected word might be, the likeliest first."""
    if word in _IRREGULAR:
        return [_IRREGULAR[word]]
    endings = [("ies", "y"), ("ied", "y"), ("s", ""), ("es", ""), ("d", ""), ("ed", "")]
    found = [word.removesuffix(old) + new for old, new in endings if word.endswith(old)]
    if re.search(r"(.)\1ed$", word):
        found.append(word[:-3])
    return [word, *found]


def singular(word: str) -> str:
    """Without the s of a plural noun, or of a verb in the third person."""
    if not is_plural(word) or word in _UNCHANGED:
        return word
    if word.endswith("ies") and len(word) > 4 and word not in ("movies", "cookies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "xes", "ches", "shes", "oes")) else word[:-1]


def a(noun: str) -> str:
    bare = noun.lstrip("'")
    vowel = re.match(r"(?!us[ae]|uni|eu|one)[aeiou]|[AEFHILMNORSX][A-Z]?\b|[AEIO]|hour", bare)
    return f"{'an' if vowel else 'a'} {noun}"


def joined(parts: list[str], conjunction: str = "and") -> str:
    return f"{', '.join(parts[:-1])} {conjunction} {parts[-1]}" if parts[1:] else parts[0]


def spelled(value: object) -> str:
    """A value as a question gives it."""
    if isinstance(value, str):
        return f'"{value}"' if "'" in value else f"'{value}'"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:,}" if isinstance(value, int) and abs(value) >= 100_000 else str(value)


@dataclass(frozen=True)
class Verb:
    """A verb phrase in the forms that questions need."""

    one: str
    """After a singular subject: `has a route to`."""
    many: str
    """After a plural subject: `have a route to`."""
    auxiliary: str
    """What comes before a singular subject in a question: `does`."""
    rest: str
    """What then comes after it: `have a route to`."""

    @classmethod
    def of(cls, phrase: str, base: str | None = None) -> "Verb":
        """From the phrase after a singular subject, and its first word's base form if known."""
        first, _, tail = phrase.partition(" ")

        def led_by(word: str) -> str:
            return f"{word} {tail}".strip()

        if first in ("is", "was"):
            return cls(phrase, led_by("are" if first == "is" else "were"), first, tail)
        if phrase == "has read":
            return cls(phrase, led_by("have"), "has", tail)
        if first == "has" or is_plural(first):
            bare = led_by("have" if first == "has" else singular(first))
            return cls(phrase, bare, "does", bare)
        base = _IRREGULAR.get(first, base)
        # "Has X starred" needs no base form, which spelling alone cannot give.
        return cls(phrase, phrase, *(("did", led_by(base)) if base else ("has", phrase)))

    @property
    def auxiliaries(self) -> str:
        """What comes before a plural subject in a question: `do`."""
        many = {"does": "do", "is": "are", "was": "were", "has": "have"}
        return many.get(self.auxiliary, self.auxiliary)

    @property
    def negated(self) -> "Verb":
        rest = f"not {self.rest}"
        return Verb(f"{self.auxiliary} {rest}", f"{self.auxiliaries} {rest}", self.auxiliary, rest)
