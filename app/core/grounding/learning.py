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

Worth = Callable[[Grounding, int], float]
"""How well one of the questions is read. It is 1 or more only if the first proposal is right."""

_LEAST_SEEN, _AGREEING = 2, 0.75
_MOST_PHRASES, _MOST_PARTS, _MOST_JUDGED = 60, 2, 8
_LEAST_GAIN = 0.9


def learn_words(
    grounding: Grounding, solved: Sequence[tuple[str, str]], worth: Worth
) -> list[Wording]:
    """A phrase must recur, go with one part of the queries, and once it is given that meaning,
    put one of those questions right and none wrong."""
    parts = [names_in(query) if (query := try_parse(cypher)) else set() for _, cypher in solved]
    usual = Counter(name for names in parts for name in names)
    seen: dict[str, list[int]] = defaultdict(list)
    for at, (question, _) in enumerate(solved):
        for phrase in dict.fromkeys(_phrases(grounding.clues(question))):
            seen[phrase].append(at)
    now = [worth(grounding, at) for at in range(len(solved))]

    def misread(phrase: str) -> int:
        return sum(now[at] < 1 for at in seen[phrase])

    recurring = [x for x in seen if len(seen[x]) >= _LEAST_SEEN and misread(x)]
    learnt: list[Wording] = []
    for phrase in sorted(recurring, key=lambda x: (-misread(x), len(x)))[:_MOST_PHRASES]:
        counts = Counter(name for at in seen[phrase] for name in sorted(parts[at]))
        agreed = [x for x in counts if counts[x] >= _AGREEING * len(seen[phrase])]
        agreed.sort(key=lambda x: usual[x] / len(solved) - counts[x] / len(seen[phrase]))
        judged = sorted(seen[phrase], key=now.__getitem__)
        judged = judged[: _MOST_JUDGED // 2] + judged[_MOST_JUDGED // 2 :][-_MOST_JUDGED // 2 :]
        best: tuple[float, Wording | None, dict[int, float]] = (_LEAST_GAIN, None, {})
        for name in agreed[:_MOST_PARTS] if misread(phrase) else ():
            for wording in _wordings(phrase, name, grounding.vocabulary):
                taught = grounding.knowing([*learnt, wording])
                after = {at: worth(taught, at) for at in judged}
                gain = sum(after[at] - now[at] for at in judged)
                if gain > best[0] and not any(after[at] < 1 <= now[at] for at in judged):
                    best = gain, wording, after
        if best[1]:
            learnt.append(best[1])
            now = [best[2].get(at, value) for at, value in enumerate(now)]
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
