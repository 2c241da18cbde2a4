"""Parses SQL with SQLGlot, and shows a mistake in its place."""

import re
from collections.abc import Iterator

from sqlglot import Dialect, ParseError, TokenError, exp
from sqlglot.tokens import Token, TokenType

from daskeval.errors import InputError
from daskeval.expressions import functions
from daskeval.record import Record

Node = exp.Expr

ISO_TIME = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:\d\d)?)?"

_DIALECT = Dialect.get_or_raise("duckdb")
# Unquoted, these would be taken for arithmetic.
_OTHER_DATES = r"\d\d?[-/]\d\d?[-/]\d{4}|\d{4}[-/]\d\d?[-/]\d\d?|(?:19|20)\d\d-[01]\d"
_LEXEME = re.compile(
    rf"""'[^']*'|"[^"]*"|(?P<backticks>`[^`"]*`)|(?P<time>(?<![\w.]){ISO_TIME}(?![\w.]))"""
    rf"""|(?P<refused>(?<![\w.])(?:{_OTHER_DATES})(?![\w.])|--|/\*|[;'"])"""
)
_REFUSALS = {
    "'": "This quote is never closed.",
    '"': "This quote is never closed.",
    ";": "An expression cannot hold a semicolon.",
    "--": "An expression cannot hold a comment.",
    "/*": "An expression cannot hold a comment.",
}
_KEYWORDS = """and or not in is null true false between like ilike case when then else end as distinct from
    over select current_date current_time current_timestamp"""
_DEFINITION = re.compile(r"""\s*(?:"(?P<quoted>[^"]+)"|(?P<bare>\w[\w .-]*?))\s*=(?!=)""")
_OWN_SYNTAX = ("cast", "try_cast", "extract")
_CALL = "call_"  # before a function's name, so that SQLGlot leaves the call as it was written


class Mistake(InputError):
    """An expression cannot be run. The message shows it, with the place underlined."""


class Expression(Record):
    """An expression is the tree of an option's text, or a branch of that tree."""

    option: str
    text: str
    node: Node

    @property
    def names(self) -> list[str]:
        """The columns that it reads, as they are written."""
        return list(dict.fromkeys(map(column_name, self.node.find_all(exp.Column, bfs=False))))

    def split(self, connector: type[exp.And | exp.Or] = exp.And) -> list["Expression"]:
        """Return the parts that AND joins, or OR. Without any, the one part is the whole."""
        return [self.replace(node=node) for node in _joined(self.node, connector)]

    def place_of(self, name: str) -> Node:
        return next(node for node in self.node.find_all(exp.Column, bfs=False) if column_name(node) == name)

    def mistake(self, node: Node, problem: str) -> Mistake:
        """Point at a node. SQLGlot knows the places of names and literals only."""
        places = [each.meta for each in node.walk() if "start" in each.meta]
        start = min((place["start"] for place in places), default=0)
        end = max((place["end"] for place in places), default=len(self.text) - 1)
        return _mistake(self.option, self.text, start, end + 1, problem)


def parse(option: str, text: str, start: int = 0) -> Expression:
    """Parse an option's text from `start` on."""
    try:
        tokens = _tokens(option, text, start)
        nodes = _DIALECT.parser().parse_into(exp.Condition, tokens, text) if tokens else []
    except ParseError as error:
        raise _syntax_mistake(option, text, tokens, error) from None
    except (TokenError, RecursionError):
        raise _mistake(option, text, start, len(text), "This cannot be read as SQL.") from None
    if not nodes or nodes[0] is None:
        raise _mistake(option, text, start, len(text), "An expression is missing.")
    for call in nodes[0].find_all(exp.Anonymous):
        call.set("this", call.name.removeprefix(_CALL).lower())
    return Expression(option, text, nodes[0])


def parse_definition(option: str, text: str, example: str) -> tuple[str, Expression]:
    """Parse 'NAME = SQL'."""
    match = _DEFINITION.match(text)
    if not match:
        raise InputError(f"{option} {text!r} is not NAME = SQL. Write it like {example!r}.")
    return match["quoted"] or match["bare"], parse(option, text, match.end())


def column_name(column: exp.Column) -> str:
    return ".".join(part.name for part in column.parts)


def _joined(node: Node, connector: type[exp.And | exp.Or]) -> Iterator[Node]:
    node = node.unnest() if isinstance(node, exp.Paren) else node
    if isinstance(node, connector):
        for part in node.flatten(unnest=False):
            yield from _joined(part, connector)
    else:
        yield node


def _tokens(option: str, text: str, start: int) -> list[Token]:
    """Cut the text into tokens, where a bare date is a quoted one, and backticks are double quotes."""
    times: dict[int, str] = {}

    def disguised(match: re.Match[str]) -> str:
        lexeme = match[0]
        if match["refused"]:
            problem = _REFUSALS.get(lexeme, "Write a date like 2027-01-31.")
            raise _mistake(option, text, match.start(), match.end(), problem)
        if match["time"]:
            times[match.start()] = lexeme
            return f"'{lexeme[1:-1]}'"  # of the same length, so that every token keeps its place
        return f'"{lexeme[1:-1]}"' if match["backticks"] else lexeme

    tokens = _DIALECT.tokenize(_LEXEME.sub(disguised, " " * start + text[start:]))
    kinds = [None, *(token.token_type for token in tokens), None]
    for token, before, after in zip(tokens, kinds, kinds[2:], strict=False):
        token.text = times.get(token.start, token.text)
        if after is TokenType.L_PAREN and _names_a_function(token):
            token.token_type = TokenType.VAR
            token.text = _CALL + token.text
        elif _names_a_column(token, before, after):
            token.token_type = TokenType.IDENTIFIER
    return tokens


def _names_a_function(token: Token) -> bool:
    word = token.text.lower()
    if token.token_type is TokenType.VAR:
        return word not in _OWN_SYNTAX
    return word in functions.NAMES and token.token_type is not TokenType.STRING


def _names_a_column(token: Token, before: TokenType | None, after: TokenType | None) -> bool:
    """Tell whether a word that SQL reserves for whole queries or for types, like `group` or `date`, is a name here."""
    if token.token_type is TokenType.VAR:
        return token.text.lower() == "if"
    if token.token_type is TokenType.STRING or not token.text.isidentifier():
        return False
    is_type = before in (TokenType.ALIAS, TokenType.DCOLON) or after in (TokenType.STRING, TokenType.NUMBER)
    return not (is_type or token.text.lower() in _KEYWORDS.split())


def _syntax_mistake(option: str, text: str, tokens: list[Token], error: ParseError) -> Mistake:
    details = error.errors[0]
    place = details.get("line"), details.get("col")
    token = next((token for token in tokens if (token.line, token.col) == place), tokens[-1])
    description = details.get("description") or ""
    if description.startswith("Expecting )"):
        problem = "A closing bracket is missing here."
    elif description.startswith("Required keyword"):
        problem = "A value is missing here."
    elif token.text.removeprefix(_CALL).lower() == "filter":
        problem = "There is no FILTER here. Write sum(CASE WHEN condition THEN value END)."
    else:
        problem = "This was not expected. Join conditions with AND or OR, and put text in 'single quotes'."
    return _mistake(option, text, token.start, token.end + 1, problem)


def _mistake(option: str, text: str, start: int, stop: int, problem: str) -> Mistake:
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    return Mistake(f"{option}: {problem}\n  {line}\n  {' ' * start}{'^' * max(stop - start, 1)}")
