"""Keywords in a request, in English or Chinese, which guide a small model and no other.

A phrase that adds a step or states a requirement must have no other common sense: "batch" is also
a batch number. A word that only offers the model a step may be as loose as it likes. Both are held
to the requests in test/unit/flows/authoring/requests.yml.
"""

import re
from collections.abc import Iterator

from .names import Mention, mentions, sentences
from .plan import FORKS, STEP_TYPES


def _any(pattern: str) -> re.Pattern[str]:
    # With ASCII boundaries, an English word is found inside Chinese text too.
    return re.compile(pattern, re.IGNORECASE | re.ASCII)


_PICTURE = r"(?:image|picture|pic|illustration|poster|photo)s?"
_MAKE = r"\b(?:draw|paint|plot|render|generat|creat|mak|produc)\w* (?:\w+ )?"
_ADJECTIVES = r"(?:(?!(?:from|of|for|about|on|in|to|with|the|text)\b)[\w-]+ ){0,3}"
_USING = r"\b(?:with|via|through|using|use|apply|by|into) (?:an? |the )?"
_EXACT_TEST = (
    r"\b(?:if|when|whether)\b[^.;]*\b(?:empty|blank|missing|(?:greater|more|less|fewer) than \d|"
    r"(?:exceeds|above|below|over|under) \d|extension)"
)

_ASKED = {
    "iteration": _any(
        r"\b(iterate|iterating|loop|looping) (over|through)|\biteratively|\bone by one\b|"
        rf"{_USING}iterat|\biterati\w+ process|\bone at a time\b|(^|, |\bthen )for (each|every)\b|"
        r"\b(each|every)\b[^.,]*\b(separately|individually)|\bin (bulk|batch(es)?)\b|"
        r"\bas a batch\b|\bbatch[- ](process|mode|\w+ate\b|\w+ation\b(?! number))|"
        r"逐[个一条章]|批量|迭代(处理|生成)"
    ),
    "if-else": _any(rf"{_EXACT_TEST}.*\b(otherwise|else|branch)"),
    "question-classifier": _any(
        r"\badd (an? |another |one |two )?(\w+ )?branch(es)?\b|\b(new|separate) branch|"
        r"\b(own|different|corresponding|processing|other) branch(es)?\b(?! (of|office))|"
        r"\b(results?|outputs?) (of|from) (\w+ ){0,2}branch|"
        r"\b(on|to) (the )?([\w']+ )?intent\b(?! and)|"
        r"\b(detect|determin|identif|recogni|classif|distinguish|judg)\w* ([\w']+ ){0,3}intent|"
        r"(增加|添加|新增).{0,4}分支|(判断|识别).{0,4}意图"
    ),
    "template-transform": _any(rf"{_USING}(\w+ )?template|(用|通过).{{0,4}}模板"),
    "parameter-extractor": _any(
        r"\bextract\w*[^.]{0,40}\b(field|parameter)|提取.{0,15}(字段|参数)"
    ),
    "google-search": _any(
        r"\b(web|online|internet|google|search engine) (search(es)?|quer(y|ies))\b"
        r"(?! (ad|engine|rank|histor))|\bsearch\w* (on )?(the )?(web|online|internet)\b|"
        rf"{_USING}search engine|联网|网络搜索"
    ),
    "code": _any(rf"{_USING}(regex|regular expression)|用正则"),
    "echarts": _any(
        rf"({_MAKE}{_ADJECTIVES}|\b(as|add|output|return|give) an? )(bar|line|pie) (chart|graph)|"
        r"\becharts|(绘制|生成|画).{0,10}(柱状图|折线图|饼图)"
    ),
    "text2image": _any(
        rf"{_MAKE}{_ADJECTIVES}{_PICTURE}\b(?! (caption|description|prompt))|"
        r"text.to.image|文生图|生成.{0,6}(图片|插画|海报|配图)"
    ),
}
_HINTED = {
    "iteration": _any(r"\b(each|every|multiple|several|many|batch|loop|iterat)|每|多个|多张|循环"),
    "question-classifier": _any(
        r"\b(classif|categor|distinguish|whether|depend|otherwise|branch|intent|route|decide)|"
        r"\b(if|while|sort \w+ into)\b|判断|分类|如果|分支|意图"
    ),
    "if-else": _any(
        r"\b(if|whether|when|otherwise|depending)\b.*(\d|empty|missing|equal|contains|provided|"
        r"threshold|exceed|greater|less than|extension|file type)|如果|阈值|为空"
    ),
    "parameter-extractor": _any(r"\b(extract|pull|pars|split)|提取|拆分"),
    "google-search": _any(r"\b(search|online|internet|latest|news|google|look up)|搜索|最新"),
    "http-request": _any(r"\b(urls?|https?|apis?|links?|website|webhook|fetch)\b|网址|链接|接口"),
    "echarts": _any(r"\b(charts?|plot(?= \w)|visuali[sz]e)\b|图表|柱状图|折线图|饼图"),
    "mermaid-converter": _any(r"\b(mermaid|diagram|flow ?chart|mind ?map)|流程图|思维导图"),
    "text2image": _any(r"\b(draw|paint|illustrat|design)|插画|配图|绘制"),
    "list-operator": _any(r"\b(filter|sort)|\b(first|top) \d|过滤|筛选|排序"),
    "code": _any(r"\b(python|regex|calculat|comput|count\b|sum\b|total|average)|计算|统计|正则"),
    "knowledge-retrieval": _any(r"\bknowledge ?base|\bwiki\b|知识库"),
}
# The first group that matches is the value. Each key is a setting of `facts.py`.
_SETTINGS = {
    "chatflow": _any(r"\bchat ?flow\b|\bchat ?bot (?:for|that|which)\b"),
    "memory": _any(r"\bremembers? the (?:last|previous) (\d+)|\b(?:conversation|chat) memory"),
    "model": _any(
        r"\b(?:use|using|model|(?:switch|change|move)(?: \w+){0,3} to) (?:\w+ )?"
        r"((?:claude|gpt|gemini|deepseek|qwen|llama)[-\d][\w.-]*\w)"
    ),
    "temperature": _any(
        r"(?:(?:^|[,;(] ?|\b(?:set|use|using|with|at|and|model(?:'s)?|llm) (?:a )?)temperature"
        r"(?: of| to)?|\b(?:set|change|lower|raise) (?:the |its )?temperature(?: \w+){0,4}? to|"
        r"温度[设为成]*)[ =:]*([01](?:\.\d+)?)\b(?! ?(?:deg|°|度|[cf]\b|\.\d))"
    ),
    "url": _any(
        r"\b(?:call|get|post|fetch|(?:post(?: \w+){0,3}|requests?)(?<!link) to|"
        r"(?:api|endpoint|webhook) (?:at|to)) (https?://[^\s{<]*[\w/])"
    ),
    "header": _any(r"\bheader ([\w-]+):|\b(x-[\w-]+|authorization) header"),
    "secret": _any(
        r"\bsecret (?:\w+ ){0,3}?((?-i:[A-Z][A-Z\d]*_[A-Z\d_]+))|\bsecret (?:env|variable)|"
        r"\ba secret(?=[,.;]|$| and\b| for\b)"
    ),
    "json body": _any(r"\bjson body\b"),
    "retries": _any(
        r"\b(\d+) retries|\bretry (?:\w+ ){0,5}?(\d+) times|\b(?:add|with) (?:a )?retr(?:y|ies)\b|"
        r"(?<!to )\bretry (?:it|the|on|if|once|twice)\b|\ba retry(?=[,.;]|$| and\b)|重试"
    ),
    "fail branch": _any(
        r"\b(?:fail|failure|error)[- ]branch|\bif (?:the|that|this) (?:call|request|step) fails"
    ),
    "dataset": _any(r"\b(?:dataset|knowledge base)\W+(?:id\W+)?([\da-f]{8}-[\da-f-]{27})"),
    "top_k": _any(
        r"\btop[-_ ]?k\b\D{0,6}(\d+)|knowledge base.*[(,] ?top (\d+)(?=[),;]|\W*$)|"
        r"\btop (\d+) (?:passages|chunks)\b(?=.*knowledge base)|"
        r"knowledge base.*\btop (\d+) (?:passages|chunks)\b"
    ),
}
# "When the temperature is 0" is about the flow's data, and sets nothing.
_SUPPOSED = _any(r"\b(?:if|when|whenever|whether|unless)\b[^,;]*|(?:如果|当)[^，；]*")
_SET_OUTRIGHT = ("model", "temperature")
_DESCRIBED = {
    "template-transform": _any(
        r"\b(join|combin|merg|concat|assembl|integrat|aggregat|compil|template|lay out|fixed|"
        r"output|return|reply)|['\"“]|合并|模板|拼接|输出"
    ),
    "text2image": _any(
        rf"\b({_PICTURE}|draw|paint|illustrat|logo|art|design|visual)|[图画绘]|海报"
    ),
    "markdown-exporter": _any(r"\b(sav|export|file|pdf|docx|ppt|html|word)|保存|导出|文件"),
}

_NOUN = r" (file|document|doc)\b"
_OUTPUT_KINDS = {
    "text": _any(
        r"\b(text|code|string|script|prompt|description|markdown( format)?)\W*$|(文本|代码)\W*$"
    ),
    "pdf": _any(r"\bpdf\b"),
    "docx": _any(rf"\bdocx\b|\bword{_NOUN}|word ?文[件档]"),
    "pptx": _any(r"\bpptx?\b|\bpowerpoint|\bslides\b|幻灯片"),
    "html": _any(rf"\b(html|web ?page){_NOUN}|\.html\b|(网页|html ?)文件"),
    "md": _any(rf"\b(markdown|md){_NOUN}|\.md\b|(markdown|md) ?文件"),
    "audio": _any(r"\b(audio|mp3|wav|voice|recording)\b|音频|语音"),
    "image": _any(rf"\b({_PICTURE}|png|jpe?g)\b|图片|图像|海报"),
}
_INPUT_KINDS = {
    "image": _any(rf"\b({_PICTURE}|scans?|screenshots?)\b|图片|照片|截图"),
    "document": _any(r"\b(files?|documents?|pdfs?|docx|excel|spreadsheets?|csv)\b|文件|文档"),
}
_MANY = r"\b(multiple|several|many|batch of|list of)\b|多[个张份]|批量"
_PHRASE = _any(r"[),，、）和及:;]|\b(?:and|outputs?|provides?|uploads?|as well as)\b")
_AS_ROLE = r"as (?:an? |the )?(?:\w+ )?(input|output)s?\b"
_NEXT_IN_LIST = _any(r",? ?(and |or )?(an?|the|its|their) |(,? and|,)( \w+){1,2}\W*$|[和及、]")
_ROLES = {
    "input": _any(
        r"\binputs?\b|\buploads?\b|\btakes?\b|输入|上传|用户.{0,4}提供|"
        r"\busers?( \w+){0,3}? (provide|give|enter|suppl|send|specif|choose|name)"
    ),
    "output": _any(r"\b(output|return|generate|produce|export|save)s?\b|输出|返回|生成|导出|保存"),
}

ADDS = _any(
    r"\b(also|additional\w*|as well|too|besides|in addition|extra|another)\b|"
    r"\badd(?: \w+){0,4} (?:an?|the)(?: \w+)? (?:in|out)puts?\b|还|同时|额外|另外"
)
REMOVES = _any(r"\b(remov|delet|drop|skip|replac|no longer|instead|get rid)|删除|去掉|不再|替换")
ONLY = _any(r"\b(only|just)\b|只|仅")
CONDITION = _any(r"\b(if|when|whether|otherwise|case|depending|intent)\b|如果|否则|情况|意图")
BY_MEANING = _any(r"\b(intent|classif|categor|distinguish|judg)|意图|判断|分类")
_NEGATED = _any(
    r"\b(no|not|never|don't|stop|without|remove|drop|delete|instead of)\b[^,;:]*|"
    r"(不要|无需|不用|去掉|删除)[^，；]*"
)


def is_readable(text: str) -> bool:
    """False for text in another language, where the absence of a keyword means nothing."""
    return not re.search(r"(?![\u4e00-\u9fff])[^\W\x00-\x7f]", text)


def affirmed(text: str) -> list[str]:
    """Each sentence, less what it says is not wanted."""
    return [_NEGATED.sub("", re.sub(r"(?i)\bis not\b", "is", one)) for one in sentences(text)]


def on(role: str, text: str) -> str:
    """The sentences that speak of an `input`, or of an `output`."""
    return " ".join(filter(_ROLES[role].search, sentences(text)))


def asked_for(text: str) -> list[str]:
    """The types of step that a text names outright, with at most one type of fork."""
    wanted = " \n".join(affirmed(text))
    found = [k for k, pattern in _ASKED.items() if any(map(pattern.search, wanted.split("\n")))]
    # A "branch" that only adds an output runs beside the others, and chooses nothing.
    roles = role_of(text)
    is_parallel = not (CONDITION.search(text) or "input" in roles.values()) and any(
        ADDS.search(one.lead) and roles.get(name) == "output"
        for name, one in mentions(text).items()
    )
    if "question-classifier" in found and (is_parallel or re.search(_EXACT_TEST, wanted, re.I)):
        found.remove("question-classifier")
        found += [] if is_parallel else ["if-else"]
    # A type by its own name, as in "a parameter extractor" or "a code node".
    for kind in STEP_TYPES:
        name = kind.replace("-", "[- ]") if "-" in kind else f"{kind} (node|step)"
        found += [kind] if re.search(rf"(?i)\b{name}\b", wanted) else []
    return list(dict.fromkeys(found))


def hinted_at(text: str) -> set[str]:
    """The types of step that a text names or suggests."""
    found = {*asked_for(text), *(kind for kind, pattern in _HINTED.items() if pattern.search(text))}
    return found | ({FORKS[0]} if found & {*FORKS} else set())


def settings_in(text: str) -> Iterator[tuple[str, str]]:
    """Each setting that a text asks for, with its value if it gives one."""
    for sentence in affirmed(text):
        for setting, pattern in _SETTINGS.items():
            said = _SUPPOSED.sub("", sentence) if setting in _SET_OUTRIGHT else sentence
            for match in pattern.finditer(said):
                yield setting, next(filter(None, match.groups()), "")


def suits(kind: str, does: str) -> bool:
    """False if a step's description asks for more than its type can do."""
    return kind not in _DESCRIBED or bool(_DESCRIBED[kind].search(does)) or not is_readable(does)


def role_of(text: str) -> dict[str, str]:
    """For each named variable, `input` or `output`. One that the words leave open is left out."""
    roles: dict[str, str] = {}
    last = ""
    for name, one in mentions(text).items():
        said = [role for role, pattern in _ROLES.items() if pattern.search(one.lead)]
        if stated := re.search(rf"{_AS_ROLE}\W*$", one.lead) or re.match(rf" {_AS_ROLE}", one.rest):
            last = stated[1]
        elif said or not _NEXT_IN_LIST.match(one.lead):
            last = said[0] if len(said) == 1 else ""
        roles |= {name: last} if last else {}
    return roles


def _phrase(mention: Mention) -> str:
    return _PHRASE.split(re.sub(rf"{_AS_ROLE}\W*$", "", mention.lead))[-1]


def file_kinds(text: str) -> list[str]:
    """The kinds of output file that a text speaks of."""
    return [k for k, pattern in _OUTPUT_KINDS.items() if k != "text" and pattern.search(text)]


def converted_to(text: str) -> str:
    """The kind of file in "into a PDF" or "as Word files", if there is one."""
    phrases = re.findall(r"(?i)(?=(?:\b(?:into|to|as)|[为成]) ?((?:[\w.]+ ?){1,4}))", text)
    kinds = (kind for one in phrases for kind in file_kinds(one) if kind != "image")
    return next(kinds, "")


def output_kind(text: str, name: str) -> str:
    """The kind that the words before an output's name state, as in "a PDF (variable out)", or
    else that its name does. "The file" is of the one kind that the text speaks of."""
    if not (mention := mentions(text).get(name)):
        return ""
    for words in (_phrase(mention), name.rpartition("_")[2]):
        if stated := [kind for kind, pattern in _OUTPUT_KINDS.items() if pattern.search(words)]:
            return stated[0]
    kinds = file_kinds(text.replace(on("input", text), ""))
    is_bare = re.search(r"\b(the|this)( \w+)? file\W*$", _phrase(mention), re.I)
    return kinds[0] if len(kinds) == 1 and is_bare else ""


def input_kind(text: str, name: str) -> str:
    phrase = _phrase(mention) if (mention := mentions(text).get(name)) else ""
    kind = next((kind for kind, pattern in _INPUT_KINDS.items() if pattern.search(phrase)), "")
    # "The URL of a file" and "a description of a picture" are text.
    if re.search(r"\b(url|link|address|description|name|type|format|text\W*$)", phrase, re.I):
        return "text"
    is_plural = re.search(rf"{_MANY}|\b(file|document|image|photo)s\b", phrase, re.I)
    return f"{kind}s" if kind and is_plural else kind


def has_document(text: str) -> bool:
    return bool(_INPUT_KINDS["document"].search(text) or re.search("(?i)upload|attach|上传", text))


def takes_several(text: str) -> bool:
    """Whether a text says that the user gives several files."""
    return any(
        re.search(_MANY, one, re.I) and any(kind.search(one) for kind in _INPUT_KINDS.values())
        for one in sentences(on("input", text))
    )
