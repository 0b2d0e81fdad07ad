"""Patterns over trees, in a subset of the syntax of Grew-match. A pattern is read into plain data, and never run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple
from unicodedata import normalize

import regex
from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from ipbp_core.corpus.sentence import require_unicode
from ipbp_core.errors import InputError, LimitError, listed, quoted

LONGEST_PATTERN = 2000
LABEL = "deprel"
"""An arc's label is held as a feature of its dependent. So are the label's parts, under `LABEL_PARTS`."""
LABEL_PARTS = ("1", "2", "deep")
ENTITY = "entity"
_MOST_NAMES = 12
_FAR = 1 << 30

_GRAMMAR = r"""
start: block+
block: KIND "{" (clause | ";")* "}"
?clause: WORD features ("|" features)*                -> node
       | [WORD ":"] _end arrow _end                   -> edge
       | WORD "->>" WORD                              -> above
       | WORD ORDER WORD                              -> order
       | WORD "." WORD SIGN WORD "." WORD             -> agreement
       | WORD "." WORD SIGN values                    -> valued
       | WORD "(" WORD "," WORD ")" COMPARISON NUMBER -> distance
_end: WORD | ANY
features: "[" (feature ("," feature)*)? "]"
feature: WORD SIGN (values | ANY) | WORD | NOT WORD
values: _value ("|" _value)*
_value: WORD | STRING | EXPRESSION
arrow: "->" | "-[" (label | part ("," part)*) "]->"
label: [BUT] labels
part: LABEL SIGN (labels | ANY) | NOT LABEL
labels: _label ("|" _label)*
_label: LABEL | STRING | EXPRESSION

KIND: /(pattern|without|with)\b/
WORD: /\w+/
LABEL: /\w[\w:@$.-]*/
STRING: /"(\\.|[^"\\\n])*"/
EXPRESSION.2: /re"(\\.|[^"\\\n])*"/ | /\/(\\.|[^\/\\\n])+\/i?/
NUMBER: /-?[0-9]{1,6}/
SIGN: "=" | "<>"
ORDER: "<<" | ">>" | "<" | ">"
COMPARISON: "<=" | ">=" | "<" | ">" | "="
ANY: "*"
NOT: "!"
BUT: "^"
%ignore /\s+/
%ignore /%[^\n]*/
"""
_IN_WORDS = {
    "KIND": ("pattern { … }", "without { … }"),
    "WORD": ("a name",),
    "LABEL": ("a label",),
    "STRING": ("a text in straight quotes",),
    "NUMBER": ("a number",),
    "SIGN": ("=", "<>"),
    "ORDER": ("<", "<<"),
    "COMPARISON": ("=", "<", ">"),
    **dict.fromkeys(("EXPRESSION", "ANY", "NOT", "BUT", "LPAR", "COLON", "$END"), ()),
}
_ORDERS = {"<": (1, 1), "<<": (1, _FAR), ">": (-1, -1), ">>": (-_FAR, -1)}


class Spot(NamedTuple):
    """Where something stands in a pattern's text. Lines and columns count from 1."""

    called: str
    line: int
    column: int
    text: str
    """What stands there. It is empty at the pattern's end."""

    def say(self, what: str) -> str:
        return f"Line {self.line}, column {self.column} of the {self.called}: {what}"


class PatternError(InputError):
    """A mistake at one place in a pattern."""

    def __init__(self, spot: Spot, what: str) -> None:
        super().__init__(spot, what)
        self.spot = spot

    def __str__(self) -> str:
        return self.spot.say(self.args[1])


class Value(NamedTuple):
    text: str
    spot: Spot
    expression: regex.Pattern | None = None


class Condition(NamedTuple):
    """The feature has one of the values or, if `negated`, another. With no values it is there or, if `negated`, not."""

    feature: str
    spot: Spot
    values: tuple[Value, ...] = ()
    negated: bool = False


class Node(NamedTuple):
    """A word that meets all the conditions of any one choice or, if `by_dependent`, has a dependent that does."""

    name: str
    choices: tuple[tuple[Condition, ...], ...]
    by_dependent: bool = False


class Edge(NamedTuple):
    """The first word is the second's governor or, if `remote`, anywhere above it."""

    first: str
    second: str
    remote: bool = False


class Distance(NamedTuple):
    """The second word's place less the first's lies in a range."""

    first: str
    second: str
    least: int
    most: int
    signed: bool = True


class Agreement(NamedTuple):
    """Both words have their feature, and the values are equal or, if `negated`, differ."""

    first: str
    second: str
    features: tuple[Condition, Condition]
    negated: bool


Relation = Edge | Distance | Agreement


class Block(NamedTuple):
    names: tuple[str, ...]
    """Of the words that it brings in."""
    nodes: tuple[Node, ...]
    relations: tuple[Relation, ...]
    negated: bool


@dataclass(frozen=True)
class Pattern:
    text: str
    called: str
    """What messages call it."""
    wanted: Block
    """All that stands under `pattern`."""
    filters: tuple[Block, ...]
    """Each `with` and `without`."""

    @property
    def names(self) -> tuple[str, ...]:
        """Of the words that a match gives, in the order that they are first written."""
        return self.wanted.names

    @classmethod
    def read(cls, text: str, called: str = "pattern") -> "Pattern":
        require_unicode(text)
        if len(text) > LONGEST_PATTERN:
            raise LimitError(f"The {called} has {len(text):,} characters. Shorten it to {LONGEST_PATTERN:,}.")
        reader = _Reader(called)
        blocks = [block.children for block in reader.parse(text).children]
        wanted = reader.block([x for kind, *clauses in blocks if kind == "pattern" for x in clauses], (), negated=False)
        if not wanted.names:
            raise reader.mistake(blocks[0][0], "it names no word. Write one such as pattern { V -[obj]-> O }.")
        filters = (
            reader.block(clauses, wanted.names, negated=kind == "without")
            for kind, *clauses in blocks
            if kind != "pattern"
        )
        return cls(text, called, wanted, tuple(filters))

    def require_name(self, name: str) -> None:
        if name not in self.names:
            raise InputError(f"The {self.called} has no word called {quoted(name)}. It has {listed(self.names)}.")

    def pair(self, names: str | Sequence[str]) -> tuple[str, str]:
        """Two of its words, from `"S,V"` or `("S", "V")`."""
        given = names.replace(",", " ").split() if isinstance(names, str) else list(names)
        if len(given) != 2 or given[0] == given[1]:
            raise InputError(
                f"A pair is two different words of the {self.called}, as in A,B, and {quoted(','.join(given))} is "
                f"not. The {self.called} has {listed(self.names)}."
            )
        for name in given:
            self.require_name(name)
        return given[0], given[1]


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", maybe_placeholders=True)


class _Reader:
    def __init__(self, called: str) -> None:
        self._called = called

    def _spot(self, token: Token) -> Spot:
        return Spot(self._called, token.line or 1, token.column or 1, str(token))

    def mistake(self, token: Token, what: str) -> PatternError:
        return PatternError(self._spot(token), what)

    def parse(self, text: str) -> Any:
        try:
            return _parser().parse(text.replace("\ufeff", " "))
        except UnexpectedCharacters as error:
            spot, expected = Spot(self._called, error.line, error.column, error.char), error.allowed
        except UnexpectedToken as error:
            spot, expected = self._spot(error.token), error.accepts or error.expected
            if error.token.type == "$END":
                spot = Spot(self._called, error.token.end_line or 1, error.token.end_column or 1, "")
        found = f"{quoted(spot.text, 20)} cannot stand here" if spot.text else "it ends too soon"
        choices = ["another clause", "“}”"] if "RBRACE" in expected else self._in_words(expected)
        raise PatternError(spot, f"{found}. Expected {listed(choices, 'or')}.")

    def _in_words(self, terminals: set[str]) -> list[str]:
        literal = {each.name: (each.pattern.value,) for each in _parser().terminals} | _IN_WORDS
        found = [word for name in sorted(terminals) for word in literal[name] if word != "->>"]
        return [word if " " in word else f"“{word}”" for word in found]

    def block(self, clauses: Sequence[Any], known: Sequence[str], *, negated: bool) -> Block:
        names = dict.fromkeys(known)
        for clause in clauses:
            ends = {"node": (0,), "edge": (1, 3), "above": (0, 1)}.get(clause.data, ())
            for token in (clause.children[end] for end in ends if clause.children[end] != "*"):
                names[str(token)] = None
                if len(names) > _MOST_NAMES:
                    raise self.mistake(token, f"a pattern may name {_MOST_NAMES} words, and this is one more.")
        parts = [part for clause in clauses for part in self._parts(clause.data, clause.children, list(names))]
        nodes = tuple(part for part in parts if isinstance(part, Node))
        relations = tuple(part for part in parts if not isinstance(part, Node))
        return Block(tuple(names)[len(known) :], nodes, relations, negated)

    def _parts(self, kind: str, children: list[Any], names: Sequence[str]) -> Iterator[Node | Relation]:
        def word(token: Token) -> str:
            if token not in names:
                raise self.mistake(token, f"no word is called {token}. Mend the name, or bring one in with {token} [].")
            return str(token)

        def two(first: Token, second: Token) -> tuple[str, str]:
            if first == second:
                raise self.mistake(second, f"{second} stands on both sides. Name two different words.")
            return word(first), word(second)

        match kind, children:
            case "node", [name, *choices]:
                yield Node(word(name), tuple(tuple(self._condition(*x.children) for x in c.children) for c in choices))
            case "edge", [_, governor, arrow, dependent]:
                label = (tuple(map(self._of_label, arrow.children)) or (Condition(LABEL, self._spot(dependent)),),)
                if "*" not in (governor, dependent) or governor == dependent:
                    yield Edge(*two(governor, dependent))
                yield Node(word(governor), label, True) if dependent == "*" else Node(word(dependent), label)
            case "above", [first, second]:
                yield Edge(*two(first, second), remote=True)
            case "order", [first, sign, second]:
                yield Distance(*two(first, second), *_ORDERS[str(sign)])
            case "agreement", [first, one, sign, second, other]:
                if (one == ENTITY) != (other == ENTITY):
                    raise self.mistake(other, f"an {ENTITY} can be compared only with another.")
                features = (self._condition(one), self._condition(other))
                yield Agreement(word(first), word(second), features, sign == "<>")
            case "valued", [name, *condition]:
                yield Node(word(name), ((self._condition(*condition),),))
            case "distance", [function, first, second, sign, number]:
                if function not in ("length", "delta"):
                    raise self.mistake(function, f"there is no function {function}. There are length and delta.")
                least = -_FAR if "<" in sign else int(number) + (sign == ">")
                most = _FAR if ">" in sign else int(number) - (sign == "<")
                yield Distance(*two(first, second), least, most, function == "delta")

    def _of_label(self, part: Tree[Any]) -> Condition:
        if part.data == "label":
            but, labels = part.children
            values = tuple(map(self._value, labels.children))
            return Condition(LABEL, values[0].spot, values, but is not None)
        condition = self._condition(*part.children)
        if condition.feature not in LABEL_PARTS:
            raise PatternError(condition.spot, "a label's parts are 1 and 2, as in 1=nsubj, 2=pass.")
        return condition

    def _condition(self, *written: Any) -> Condition:
        match written:
            case ["!", name]:
                return Condition(str(name), self._spot(name), negated=True)
            case [name, sign, Tree(children=values)]:
                if name == ENTITY:
                    raise self.mistake(name, f"entities have no names. Compare two, as in A.{ENTITY} = B.{ENTITY}.")
                return Condition(str(name), self._spot(name), tuple(map(self._value, values)), sign == "<>")
            case [name, "<>", _]:
                raise self.mistake(name, f"nothing differs from every value. Write !{name} for a word without it.")
        return Condition(str(written[0]), self._spot(written[0]))

    def _value(self, token: Any) -> Value:
        text = normalize("NFC", str(token))
        if token.type != "EXPRESSION":
            return Value(regex.sub(r"\\(.)", r"\1", text[1:-1]) if token.type == "STRING" else text, self._spot(token))
        if text.startswith("re"):  # Grew writes groups and alternatives there with a backslash
            source = regex.sub(r"\\(.)", lambda found: found[1] if found[1] in "(|)" else found[0], text[3:-1])
        else:
            source = text[1 : text.rindex("/")]
        # Counted repeats and recursion can take any amount of memory, which no time limit bounds.
        if regex.search(r"\{|\([?*]|\\[gL]", source):
            raise self.mistake(token, "a regular expression here cannot hold { or (?. Write the repeats out.")
        try:
            return Value(text, self._spot(token), regex.compile(source, regex.I if text.endswith("/i") else 0))
        except (regex.error, RecursionError) as error:
            raise self.mistake(token, f"the regular expression is faulty: {error}.") from None
