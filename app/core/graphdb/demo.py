"""A small made-up bank in the shape of LDBC FinBench, with a schema that a small model can hold."""

import random
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from ..common.files import write_atomic

_GIVEN = "Ada Bruno Chen Dara Emil Farah Goran Hana Ivo Jun Kemi Lena Mateo Nora Omar Priya"
_FAMILY = "Alder Birch Cedar Elm Hazel Juniper Larch Maple Olive Rowan Spruce Willow"
_FIRMS = "Amber Basalt Cobalt Flint Garnet Jasper Marble Onyx Opal Quartz Slate Topaz"
_INDUSTRIES = {"energy": "Power", "farming": "Farms", "retail": "Stores", "shipping": "Freight"}
_CITIES = ("Lisbon", "Nairobi", "Osaka", "Toronto")
_PEOPLE, _COMPANIES, _ACCOUNTS, _LOANS = 12, 3, 20, 6  # In each city.


def write_demo_graph(path: Path, seed: int = 0) -> Path:
    """Write the bank as a Cypher script that Neo4j and the embedded engine both run."""
    patterns = ",\n  ".join(_bank(random.Random(seed)))
    write_atomic(path, f"// A made-up bank, from seed {seed}.\nCREATE\n  {patterns};\n")
    return path


def _bank(rng: random.Random) -> Iterator[str]:
    """Money stays mostly within a city, which gives the graph communities, hubs and bridges."""
    cities = len(_CITIES)
    # Amounts are drawn without repeats, so that a question about the largest has one answer.
    amounts = iter(rng.sample(range(100, 50_000, 10), 1000))
    names = iter(rng.sample(list(product(_GIVEN.split(), _FAMILY.split())), _PEOPLE * cities))
    ages = iter(rng.sample(range(21, 80), _PEOPLE * cities))
    firms = iter(rng.sample(_FIRMS.split(), _COMPANIES * cities))
    codes = iter(rng.sample(range(100, 1000), (_ACCOUNTS + _LOANS) * cities))
    districts = []
    for city in _CITIES:
        people, companies, accounts = [], [], []
        for _ in range(_PEOPLE):
            given, family = next(names)
            people.append(person := given + family)
            facts = f"name: '{given} {family}', age: {next(ages)}, city: '{city}'"
            yield f"({person}:Person {{{facts}}})"
        for industry in rng.sample(list(_INDUSTRIES), _COMPANIES):
            companies.append(firm := next(firms))
            name = f"{firm} {_INDUSTRIES[industry]}"
            yield f"({firm}:Company {{name: '{name}', industry: '{industry}'}})"
            for investor in rng.sample(people, rng.randint(2, 4)):
                yield f"({investor})-[:INVESTS_IN]->({firm})"

        owners = people + companies
        owners += rng.choices(owners, k=_ACCOUNTS - len(owners))
        for owner in owners:
            accounts.append(account := f"A{next(codes)}")
            facts = f"balance: {next(amounts)}, blocked: {str(rng.random() < 0.15).lower()}"
            yield f"({account}:Account {{code: '{account}', {facts}}})"
            yield f"({owner})-[:OWNS]->({account})"

        for borrower in rng.choices(people, k=_LOANS):
            loan = f"L{next(codes)}"
            yield f"({loan}:Loan {{code: '{loan}', amount: {next(amounts) * 10}}})"
            yield f"({borrower})-[:APPLIED_FOR]->({loan})"
            yield f"({loan})-[:DEPOSITED_IN]->({accounts[owners.index(borrower)]})"
        for guarantor, backed in _pairs(rng, people, _PEOPLE):
            yield f"({guarantor})-[:GUARANTEES]->({backed})"
        districts.append(accounts)

    for accounts, neighbours in zip(districts, districts[1:] + districts[:1], strict=True):
        bridge = rng.choice(accounts), rng.choice(neighbours)
        for payer, payee in [*_pairs(rng, accounts, 3 * _ACCOUNTS), bridge]:
            yield f"({payer})-[:TRANSFERS_TO {{amount: {next(amounts)}}}]->({payee})"


def _pairs(rng: random.Random, nodes: list[str], count: int) -> list[tuple[str, str]]:
    """Distinct pairs in which every node starts one, and a few nodes end many."""
    ranked = rng.sample(nodes, len(nodes))
    weights = [1 / (rank + 3) for rank in range(len(nodes))]
    pairs: list[tuple[str, str]] = []
    while len(pairs) < count:
        pair = nodes[len(pairs) % len(nodes)], rng.choices(ranked, weights)[0]
        if pair[0] != pair[1] and pair not in pairs:
            pairs.append(pair)
    return pairs
