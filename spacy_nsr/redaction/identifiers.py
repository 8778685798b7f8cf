"""Mail addresses, URLs, numbers and codes, which are known by their form and need no model.

A pattern finds what might be one, and a library says which kind it is. A long number that no
library accepts is still an `ID`, since a mistyped card number gives nearly as much away.
"""

from collections.abc import Callable
from functools import cache
from ipaddress import ip_address

import phonenumbers
import regex
from linkify_it import LinkifyIt
from stdnum import iban, luhn

from .stretches import UNIT, Stretch

# The last two are those of addresses.py.
RULE_LABELS = ("EMAIL", "URL", "IP", "IBAN", "CARD", "PHONE", "ID", "ADDRESS", "USER")
_LONG_NUMBER = 7  # digits

# No pattern may go back over a long run of characters, or time would grow with its square.
# Hence ++ and *+, which give nothing back, and (*SKIP), where the search goes on after a failure.
_ALNUM = r"[\p{Cased}\d]"
_START, _END = rf"(?<!{_ALNUM})", rf"(?!{_ALNUM})"
_NAME = r"(?:[^\W\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|-)++"  # Those scripts have no spaces.
_HOST = rf"{_NAME}(?:\.{_NAME})++"
_EMAIL = (
    rf'"\w[\w .]{{0,63}}"@{_HOST}|{_START}[a-zA-Z\d_.+-]{{1,64}}+%40{_HOST}|'
    rf"{_START}{_NAME}(?:['.=&+%]++{_NAME})*+(*SKIP)[.+]?"
    rf"(?:@{_NAME}(?:\.{_NAME})*+|(?: @ | ?[(\[]at[)\]] ?)(?!\d){_HOST})"
)
# The rest of a URL, less the punctuation of the sentence around it.
_REST = r"(?:[^\s<>\"]*[^\s<>\"'.,;:!?)\]}])"
_URL = rf"{_START}[a-zA-Z][a-zA-Z\d+]{{0,30}}://{_REST}"
_BARE_URL = rf"{_START}(?={_NAME}(*SKIP)\.)(?P<host>{_HOST})(*SKIP)(?<=\p{{L}}{{2}})"
_BARE_URL += rf"(?::\d++)?(?P<path>[/?#]{_REST})?"
_IP = rf"{_START}(?:(?:[\da-fA-F]{{0,4}}:){{2,7}}(?:[\d.]{{7,15}}(?<=\d)|[\da-fA-F]{{1,4}})"
_IP += rf"|(?<!\d\.)\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?!\.\d)){_END}"
_IBAN = rf"{_START}(?:[A-Z]{{2}} ?|[a-zA-Z]{{2}})\d\d(?:[\s-]{{0,2}}[a-zA-Z\d]){{11,30}}{_END}"
_CARD = rf"{_START}(?<!\+)\d{{4}}(?:(?:[\s.-]{{0,3}}\d{{4}}){{3}}(?:[ -]?\d{{3,4}})?"
_CARD += rf"|[ -]?\d{{6}}[ -]?\d{{4,5}}){_END}"
# Dates, times, years and round or decimal amounts have many digits too, and are passed over.
_YEAR = r"(?:1[5-9]|20)\d\d"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d++)?)?(?:Z| ?[+-]\d\d:?\d\d)?"
_DATE = rf"{_YEAR}[./-][01]?\d[./-][0-3]?\d|[0-3]?\d[./-][0-3]?\d[./-](?:{_YEAR}|\d\d(?! \d\d ))"
_AMOUNT = r"[1-9]\d?(?:[ .]\d{3})*[ .]\d00(?! \d)|[1-9]\d{0,5}\.\d\d?|\d\.\d{1,7}"
_ORDINARY = rf"(?:{_DATE})(?:T{_TIME})?|{_TIME}|{_YEAR}(?:(?: ?[/-] ?| ){_YEAR})+|{_AMOUNT}"
_GAP = r"(?: ?[/-] ?|[.·—]| {1,2}| ?\( ?| ?\)[ .-]?)"
_NUMBER = (
    rf"(?=[\d(+]){_START}(?:(?:{_ORDINARY})(?![./-]?\d)(*SKIP)(*FAIL)"
    rf"|(?:\((?=\+?\d{{1,5}}\)))?(?:\+ ?(?:[\d ]{{1,9}}\r?\n)?)?"
    rf"\d++(?:{_GAP}\d++(?!:\d))*+)"
    r"(?P<extension>,? ?(?i:x|ext\.?) ?\d{1,6}\b)?"
)

# The label of a match and the length of the identifier that it begins with, if it is one.
_Verdict = tuple[str, int] | None


def find_identifiers(text: str) -> list[Stretch]:
    found: list[Stretch] = []
    for pattern, judge in _KINDS:
        pieces, done, position = [], 0, 0
        while match := pattern.search(text, position):
            start, position = match.span()
            if verdict := judge(match):
                label, length = verdict
                position = start + length
                found.append(Stretch(start, position, label))
                pieces += [text[done:start], "\0" * length]
                done = position
            elif judge is _iban:  # One may begin inside the words that were none.
                position = start + 1
        text = "".join([*pieces, text[done:]])  # The digits of an IBAN are no phone number.
    return found


def _bare_url(match: regex.Match) -> _Verdict:
    host = match["host"][-253:]
    is_url = match["path"] or host.lower().startswith("www.") or _links().test(host)
    return ("URL", len(match[0])) if is_url else None


@cache
def _links() -> LinkifyIt:
    return LinkifyIt(options={"fuzzy_link": True})


def _ip(match: regex.Match) -> _Verdict:
    try:
        ip_address(regex.sub(r"\b0+(?=\d)", "", match[0]))
    except ValueError:
        return None
    return ("IP", len(match[0])) if regex.search(r"\d", match[0]) else None


def _iban(match: regex.Match) -> _Verdict:
    """The match may run on into the next words, and the check digits tell where it ends."""
    if sum(map(str.isdigit, match[0])) < _LONG_NUMBER:
        return None
    for group in regex.finditer(r"(?r)\w+", match[0]):
        if iban.is_valid("".join(match[0][: group.end()].split()), check_country=False):
            return "IBAN", group.end()
    mistyped = regex.match(r"[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,}(?: ?\d{1,3})?\b", match[0])
    return ("IBAN", mistyped.end()) if mistyped else None


def _card(match: regex.Match) -> _Verdict:
    digits = regex.sub(r"\D", "", match[0])
    is_card = luhn.is_valid(digits) or luhn.is_valid(digits[:16])  # Its security code may follow.
    return ("CARD", len(match[0])) if is_card else None


def _number(match: regex.Match) -> _Verdict:
    number = match[0].removesuffix(match["extension"] or "")
    if sum(map(str.isdigit, number)) < _LONG_NUMBER:
        return None
    # The country is unknown, and Germany's numbers come in every length that others have.
    is_phone = phonenumbers.is_possible_number_string(regex.sub(r"[^+\d]", "", number), "DE")
    if is_phone and number.isdigit() and number[0] != "0":
        is_phone = phonenumbers.is_valid_number(phonenumbers.parse(number, "US"))
    return "PHONE" if is_phone else "ID", len(match[0])


def _code(match: regex.Match) -> _Verdict:
    code = match[0]
    digits, letters = sum(map(str.isdigit, code)), sum(map(str.isalpha, code))
    if not digits or not letters or digits + letters < 6 or _NO_CODE.fullmatch(code):
        return None
    is_code = digits >= (4 if code.isupper() else 5) or len(_TURNS.findall(code)) >= 3
    return ("ID", len(code)) if is_code else None


_TURNS = regex.compile(r"\d(?=\p{L})|\p{L}(?=\d)")
# Such as 2025-03-11T08:42Z and 100000km.
_NO_CODE = regex.compile(rf"(?:{_ORDINARY})(?:-?(?:{_TIME}))?[a-z]{{0,2}}|\d{{1,6}}-?[a-z]++")
# In this order, each seeing what those before it left.
_KINDS: list[tuple[regex.Pattern, Callable[[regex.Match], _Verdict]]] = [
    (regex.compile(_EMAIL), lambda match: ("EMAIL", len(match[0]))),
    (regex.compile(_URL), lambda match: ("URL", len(match[0]))),
    (regex.compile(_BARE_URL), _bare_url),
    (regex.compile(_IP), _ip),
    (regex.compile(_IBAN), _iban),
    (regex.compile(_CARD), _card),
    (regex.compile(_NUMBER), _number),
    (UNIT, _code),
]
