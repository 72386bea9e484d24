"""`.g` files, in SUBDUE's dialect and in GBAD's."""

import re
from collections.abc import Iterator, Sequence

from fraudlab.errors import UserError
from fraudlab.insider.graphs.graph import MAX_LABEL, Edge, Example, Graph, check_size

DIALECTS = ("gbad", "subdue")

_SKIP = r"(?:\s++|%[^\n]*+|//[^\n]*+|/\*(?s:.*?)\*/)*+"
_GAP = r"[^\S\n]"
_BARE = r"""[0-9.]++(?=//|/\*)|[^\s%"][^\s%]*+"""
_QUOTED = {
    "subdue": r""""[^"\n]*+"|'[^'\n]*+'(?![^\s%])""",
    "gbad": r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'""",
}
_RECORD = (
    r"{skip}(?:(?:(?:v|([due]){gap}++([0-9]{{1,9}})){gap}++([0-9]{{1,9}}){gap}++(?>({quoted})|({bare}))"
    r"|(xp)(?:{gap}*+#{gap}*+([0-9]{{1,18}}))?){gap}*+(?=\n|\Z|%|//|/\*)|([^\n]*+))"
)
_ESCAPES = {"n": "\n", "r": "\r", "\\": "\\", '"': '"', "'": "'"}


def parse(text: str, directed: bool = True) -> list[Example]:
    """The examples in a `.g` file. `directed` says what an `e` edge is."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    check_size(sum(text.count(f"\n{kind} ") for kind in "vdue"))  # refuses most giants before reading them
    dialect = "gbad" if re.match(rf"(?i){_SKIP}xp{_GAP}*#", text) else "subdue"
    records = re.compile(_RECORD.format(skip=_SKIP, gap=_GAP, quoted=_QUOTED[dialect], bare=_BARE), re.I)
    reader = _Reader(dialect == "gbad", directed)
    for record in records.finditer(text):
        if problem := reader.take(*record.groups()):
            line = text.count("\n", 0, record.end()) + 1
            raise UserError(f"Line {line} of the graph file: {problem}.")
    reader.close()
    return list(reader.examples.values())


class _Reader:
    def __init__(self, escapes: bool, directed: bool) -> None:
        self.escapes = escapes
        self.directed = {"d": True, "D": True, "u": False, "U": False, "e": directed, "E": directed}
        self.examples: dict[str, Example] = {}
        self.name: str | None = None
        self.labels: list[str] = []
        self.edges: list[Edge] = []
        self.known: dict[str, str] = {}  # a label as written, and as meant
        self.size = 0

    def take(
        self, kind: str, first: str, last: str, quoted: str, bare: str, xp: str, n: str, other: str
    ) -> str:
        """Add one record, or say what is wrong with it."""
        if last is None:
            return self._begin(n) if xp else other and _complaint(other)
        label = self.known.get(quoted or bare)
        if label is None:
            label = self.known[quoted or bare] = self._unquote(quoted) if quoted else bare
            if len(label) > MAX_LABEL:
                return f"the label is longer than {MAX_LABEL:,} characters; shorten it"
        self.size += 1
        check_size(self.size)
        vertex, count = int(last), len(self.labels)
        if not kind:
            self.labels.append(label)
            return (
                ""
                if vertex == count + 1
                else f"expected vertex {count + 1}, as ids count from 1 after each XP"
            )
        source = int(first)
        if not (0 < source <= count and 0 < vertex <= count):
            return f"declare vertex {vertex if 0 < source <= count else source} before this edge uses it"
        self.edges.append((source - 1, vertex - 1, label, self.directed[kind]))
        return ""

    def _unquote(self, quoted: str) -> str:
        label = quoted[1:-1]
        return re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[0]), label) if self.escapes else label

    def _begin(self, number: str | None) -> str:
        self.close()
        self.name, self.labels, self.edges = str(int(number or len(self.examples) + 1)), [], []
        check_size(len(self.examples))
        return f"there is already an example {self.name}; renumber it" if self.name in self.examples else ""

    def close(self) -> None:
        if self.name or self.labels:
            name = self.name or "1"
            self.examples[name] = Example(name, Graph(tuple(self.labels), tuple(self.edges)))


def _complaint(line: str) -> str:
    word = line.split()[0].lower()
    if word == "xn":
        return "negative examples (XN) are not supported; remove them"
    if word.startswith("/*"):
        return "this comment is never closed; end it with */"
    shown = ascii(line[:40])
    if word == "v":
        return f"expected v ID LABEL, with quotes around a label that has spaces, but found {shown}"
    if word in ("d", "u", "e"):
        return f"expected {word} FROM TO LABEL, with quotes around a label that has spaces, but found {shown}"
    return f"expected a record that starts with XP, v, d, u or e, but found {shown}"


def lines(examples: Sequence[Example], dialect: str = "gbad") -> Iterator[str]:
    """The examples as a `.g` file, numbered from 1, with every label quoted."""
    for number, example in enumerate(examples, 1):
        yield f"XP # {number}\n" if dialect == "gbad" else "XP\n"
        for vertex, label in enumerate(example.graph.labels, 1):
            yield f"v {vertex} {_quote(label, dialect)}\n"
        for source, target, label, directed in example.graph.edges:
            yield f"{'d' if directed else 'u'} {source + 1} {target + 1} {_quote(label, dialect)}\n"


def _quote(label: str, dialect: str) -> str:
    if dialect == "gbad":
        label = label.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "\\r")
    elif re.search('["\n\r]', label):
        raise UserError(f"SUBDUE's dialect cannot hold the label {label[:40]!r}: write GBAD's instead.")
    return f'"{label}"'
