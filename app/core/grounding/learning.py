"""Learns people's words for the graph's parts from questions whose right query is known."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from ..cypher.labels import names_in
from ..cypher.parser import try_parse
from ..glossary.english import PREPOSITIONS, inflected, lemmas, singular
from ..glossary.model import Glossary
from ..glossary.synonyms import with_wording
from ..glossary.vocabulary import Entity, Hop, Vocabulary
from .clues import LIKELY, Clues, places_of
from .grounding import Grounding
from .lexicon import Meaning, Wording
from .mention import Owner
from .text import FUNCTION_WORDS

Worth = Callable[[Grounding, int], int]
"""How one of the questions fares: 1 if it is read rightly, 0 if not, and -1 if it is declined."""

_LEAST_SEEN, _AGREEING = 2, 0.75
_MOST_PHRASES, _MOST_PARTS, _MOST_JUDGED = 60, 4, 12
_LEAST_GAIN = 2
"""Any meaning may put one question right by chance."""


def learn_words(
    grounding: Grounding, solved: Sequence[tuple[str, str]], worth: Worth
) -> list[Wording]:
    """A phrase must recur, and go with one part of the queries. With that meaning it must put two
    questions right, or one that was declined, and none wrong."""
    parts = [names_in(query) if (query := try_parse(cypher)) else set() for _, cypher in solved]
    usual = Counter(name for names in parts for name in names)
    labels = {entity.label for entity in grounding.vocabulary.entities}
    seen: dict[str, list[int]] = defaultdict(list)
    for at, (question, _) in enumerate(solved):
        for phrase in dict.fromkeys(_phrases(grounding.clues(question))):
            seen[phrase].append(at)
    now = [worth(grounding, at) for at in range(len(solved))]

    def room(phrase: str) -> int:
        return sum(1 - now[at] for at in seen[phrase])

    def meanings(phrase: str) -> Iterator[Wording]:
        """Kinds of node come first, and so win a tie: most unknown words name one."""
        counts = Counter(name for at in seen[phrase] for name in sorted(parts[at]))
        agreed = [x for x in counts if counts[x] >= _AGREEING * len(seen[phrase])]
        agreed.sort(key=lambda x: usual[x] / len(solved) - counts[x] / len(seen[phrase]))
        for name in sorted(agreed[:_MOST_PARTS], key=lambda x: x not in labels):
            yield from _wordings(phrase, name, grounding.vocabulary)

    learnt: list[Wording] = []
    recurring = [x for x in seen if len(seen[x]) >= _LEAST_SEEN]
    for phrase in sorted(recurring, key=lambda x: (-room(x), len(x)))[:_MOST_PHRASES]:
        wrong = [at for at in seen[phrase] if now[at] < 1][:_MOST_JUDGED]
        right = [at for at in seen[phrase] if now[at] == 1][:_MOST_JUDGED]
        most, best, fixed = _LEAST_GAIN - 1, None, list[int]()
        for wording in meanings(phrase) if room(phrase) > most else ():
            taught = grounding.knowing([*learnt, wording])
            mended = [at for at in wrong if worth(taught, at) == 1]
            gain = sum(1 - now[at] for at in mended)
            if gain > most and all(worth(taught, at) == 1 for at in right):
                most, best, fixed = gain, wording, mended
        learnt += [best] if best else []
        now = [1 if at in fixed else value for at, value in enumerate(now)]
    return learnt


def _phrases(clues: Clues) -> Iterator[str]:
    """Each word that is no value, alone and with the next, unless the glossary has them all."""
    text = clues.text
    values = places_of([*(x for x in clues.mentions if x.confidence >= LIKELY), *clues.cues])
    known = places_of(x for x in clues.terms if x.is_whole and x.strength >= 0.95)
    free = [at for at in text.content if at not in values and lemmas(text.words[at])]
    for at in free:
        following = next((x for x in free if at < x <= at + 2), None)
        ends = [at, *([following] if following else [])]
        ends += [x + 1 for x in ends if {*text.words[x + 1 : x + 2]} & PREPOSITIONS]
        for end in ends:
            words = text.words[at : end + 1]
            inside = {x for x in range(at, end + 1) if text.words[x] not in FUNCTION_WORDS}
            if inside <= {*free} and not inside <= known:
                yield " ".join([min(lemmas(words[0]).values(), key=len), *words[1:]])


def _wordings(phrase: str, name: str, vocabulary: Vocabulary) -> Iterator[Wording]:
    """The phrase as a name for a part, in the form that the glossary keeps such names in."""
    first, *rest = phrase.split()
    noun = singular(phrase) if "NOUN" in lemmas(phrase.split()[-1]) else ""
    verb = " ".join([inflected(first, "VBZ"), *rest]) if "VERB" in lemmas(first) else ""
    meanings = [(Meaning("noun", x), noun) for x in vocabulary.entities if x.label == name]
    for link in [x for x in vocabulary.links if x.type == name][:1]:
        for hop in dict.fromkeys((Hop(link), Hop(link).back)):
            meanings += [(Meaning("verb", hop), verb), (Meaning("role", hop), noun)]
    owners: list[Owner] = [*vocabulary.entities, *vocabulary.links]
    for owner in owners:
        for attribute in (x for x in owner.attributes if x.name == name and not x.formula):
            meanings.append((Meaning("attribute", (owner, attribute)), noun))
    return (Wording(meaning, text) for meaning, text in meanings if text)


def place_in_glossary(meaning: Meaning) -> tuple[str, ...]:
    """`labels`, `Person`, `called`"""
    match meaning.subject:
        case Hop(link, forward):
            owner, field = link, ("backward", "forward")[forward]
            last: tuple[str, ...] = (field if meaning.sense == "verb" else _ROLES[forward],)
        case Entity() as owner:
            last = ("called",)
        case (owner, attribute):
            last = ("properties", attribute.name, "called")
    section = "labels" if isinstance(owner, Entity) else "relationships"
    kind = ("kinds", owner.part.kind) if owner.part.kind_in else ()
    return section, owner.part.name, *kind, *last


_ROLES = ("start_is", "end_is")


def with_words(glossary: Glossary, wordings: Sequence[Wording]) -> Glossary:
    for wording in wordings:
        glossary = with_wording(glossary, place_in_glossary(wording.meaning), wording.text)
    return glossary
