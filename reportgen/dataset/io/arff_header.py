"""The tokens and attribute declarations of ARFF, as Weka reads them."""

import re
from typing import Literal, NamedTuple

from reportgen.exceptions import InputError
from reportgen.formatting import quote_name

QUOTED_PATTERN = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""

# Commas and whitespace both separate tokens. "%" starts a comment, and a lone quote is a token of its own.
_TOKEN = re.compile(rf"""{QUOTED_PATTERN}|%.*|[^ \t\r\n,{{}}%'"]+|[{{}}'"]""")
_ATTRIBUTE = re.compile(
    rf"(?i)(?:^|(?<=[\r\n]))[ \t]*@attribute[ \t]+({QUOTED_PATTERN}|[^\s{{]+)[ \t]*([^\r\n]*)"
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_ESCAPED_CHARACTERS = {"n": "\n", "t": "\t", "r": "\r", "f": "\f", "b": "\b"}
_ISO_DATE_FORMAT = "yyyy-MM-dd'T'HH:mm:ss"
# The fields of Java's SimpleDateFormat, longest first, as strptime directives.
_DATE_DIRECTIVES = {
    **{"yyy+|y(?!y)": "%Y", "yy": "%y", "MMMM+": "%B", "MMM": "%b", "M+": "%m", "d+": "%d", "D+": "%j"},
    **{"H+": "%H", "h+": "%I", "m+": "%M", "s+": "%S", "S+": "%f", "a+": "%p"},
    **{"EEEE+": "%A", "E+": "%a", "[XZ]+": "%z", "z+": "%Z"},
}


class Attribute(NamedTuple):
    name: str
    kind: Literal["numeric", "nominal", "string", "date"]
    values: tuple[str, ...] = ()  # Of a nominal attribute.
    date_format: str | None = None  # For strptime. None leaves the dates to inference.

    @property
    def sparse_default(self) -> str | None:
        """The value that a sparse row omits."""
        return "0" if self.kind == "numeric" else next(iter(self.values), None)


def split_tokens(line: str) -> list[str]:
    """Return the tokens of `line` before any comment. Quoted tokens keep their quotes."""
    tokens = _TOKEN.findall(line)
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def strip_quotes(token: str) -> str:
    """Return `token` without its enclosing quotes and with its escape sequences decoded."""
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return _ESCAPE.sub(_decode_escape, token[1:-1]).encode(errors="replace").decode()


def _decode_escape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 1:
        return _ESCAPED_CHARACTERS.get(code, code)
    return chr(int(code[1:], 16) if code[0] == "u" else int(code, 8))


def parse_attributes(source_name: str, header: str) -> list[Attribute]:
    """Return the attributes that `header`, the text before @data, declares."""
    return [
        _parse_attribute(source_name, strip_quotes(name), datatype)
        for name, datatype in _ATTRIBUTE.findall(header)
    ]


def _parse_attribute(source_name: str, name: str, datatype: str) -> Attribute:
    keyword, *arguments = split_tokens(datatype) or [""]
    match keyword.lower():
        case "{":
            return Attribute(
                name, "nominal", tuple(strip_quotes(token) for token in arguments if token != "}")
            )
        case "string":
            return Attribute(name, "string")
        case "date":
            java_format = " ".join(map(strip_quotes, arguments)) or _ISO_DATE_FORMAT
            return Attribute(name, "date", date_format=_convert_date_format(java_format))
        case "relational":
            raise InputError(
                f"{source_name}: the attribute {quote_name(name)} is relational, so each row holds a table. "
                "Flatten it with Weka's MultiInstanceToPropositional filter."
            )
    return Attribute(name, "numeric")


def _convert_date_format(java_format: str) -> str | None:
    """Return the strptime form of `java_format`, or None if it is ISO 8601 or has no such form."""
    if java_format == _ISO_DATE_FORMAT:
        return None
    parts = []
    for match in re.finditer(r"'([^']*)'|([A-Za-z])\2*|.", java_format):
        if not match[2]:
            parts.append((match[0] if match[1] is None else match[1] or "'").replace("%", "%%"))
        elif directive := next(
            (value for key, value in _DATE_DIRECTIVES.items() if re.fullmatch(key, match[0])), None
        ):
            parts.append(directive)
        else:
            return None
    return "".join(parts)
