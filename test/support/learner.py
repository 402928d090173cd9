"""A fake model whose skill depends on its prompt, and rows on which that shows."""

import json
import re

from app.core.dataset.model import Row

LESSON = "Use arithmetic."
_SUM = re.compile(r"What is (\d+) plus (\d+)")


def sums(count=30):
    """Rows that any graph confirms. Each has a marker of its own, to trace where it goes."""
    return [
        Row(
            level=f"L{n % 2 + 1}",
            task=f"What is {1000 + n} plus {n}? (marker{n}x)",
            verifier=str(1000 + 2 * n),
            cypher=f"RETURN {1000 + n} + {n}",
            answer=[[1000 + 2 * n]],
        )
        for n in range(1, count + 1)
    ]


def learner(request):
    """It adds rightly once it has been shown an example or told how; else only now and then."""
    fields = (request.schema or {}).get("properties", {})
    if "lesson" in fields:
        return {"lesson": LESSON}
    if "suggestions" in fields:
        advice = [{"section": section, "change": LESSON} for section in ("operators", "experts")]
        return {"reflection": "It guesses.", "suggestions": advice}
    if "edits" in fields and "ChangeOperator" in json.dumps(request.schema):
        edit = {"edit": "change_operator", "operator": "query_operator", "instruction": LESSON}
        return {"edits": [edit]}
    if "edits" in fields:
        edit = {"edit": "change_expert", "expert": "Query Expert", "desc": "Adds."}
        return {"edits": [edit | {"chains": [["query_operator"]]}]}
    if "plan" in fields:
        return {"plan": "Query."}
    asked = [found for m in request.messages if (found := _SUM.match(m.content))]
    if not asked:
        return {"cypher": "RETURN 1"}
    first, second = asked[-1].groups()
    knows = len(asked) > 1 or LESSON in request.messages[0].content or int(second) % 5 == 0
    total = f"{first} + {second}" if knows else "7"
    return {"cypher": f"RETURN {total}"} if request.schema else f"Answer: {eval(total)}"
