"""Street addresses and user names, which are known by the words around them.

Every repetition is bounded, so time is linear.
"""

from collections.abc import Iterator

import regex

from .stretches import Stretch

_WORD = r"(?:\p{Lu}[\p{L}'.-]{0,30}|\d{1,3}(?:st|nd|rd|th))"
_PARTICLE = "(?:de|del|della|dei|di|da|do|dos|das|du|des|la|le|les|los|van|der|den|am|of|upon)"
_NAME = rf"(?:(?:{_PARTICLE} |[dl]'){{0,2}}{_WORD})"
_NUMBER = r"\d{1,5}(?:[-/]\d{1,4})? ?[a-zA-Z]?\b"
_KINDS = (
    "street|st|road|rd|avenue|ave|lane|ln|drive|dr|close|way|court|ct|crescent|cres|place|pl|"
    "terrace|boulevard|blvd|gardens|square|sq|row|grove|parade|mews|walk|hill|rise|highway|hwy|"
    "parkway|pkwy|circle|trail|quay|wharf|alley|loop|view|green|park|plaza|marg|nagar|cottages"
)
_CERTAIN_KINDS = "street|road|avenue|lane|crescent|boulevard|terrace|st|rd|ave"  # in any case
_BEFORE_NAME = (
    r"Rue|Avenue|Boulevard|Chemin|All[ée]e|Impasse|Quai|Via|Viale|Piazza|Corso|Calle|C/|Avenida|"
    r"Av\.|Avda\.|Paseo|Plaza|Carrer|Rua|Travessa|Pra[cç]a|[Uu]l\.|[Uu]lica|Strada|Jalan"
)
_ENDINGS = (
    r"stra(?:ss|ß)e|str\.|weg|gasse|platz|allee|ring|damm|ufer|straat|laan|gracht|plein|kade|"
    r"singel|dijk|gatan|gata|gate|v[aä]gen|veien|vei|vej|gade|katu|tie|utca"
)
_FLAT = (
    r"(?i:flat|apt|apartment|unit|suite|ste|floor|room|building|block|house)\.? ?#?\w?\d{1,4}\w?\b"
    r"|#\d{1,4}\w?\b"
)
_STREET = "|".join(
    [
        rf"{_NUMBER},? (?:{_NAME} ){{1,4}}(?=\p{{Lu}})(?i:{_KINDS})\b(?: [NSEW]{{1,2}}\b)?",
        rf"{_NUMBER} (?!(?:the|a|of|on|in|to|per|miles?|km)\b)"
        rf"(?:(?!the )\p{{L}}{{3,20}} ){{1,2}}(?i:{_CERTAIN_KINDS})\b",
        rf"{_NUMBER},? (?i:{_BEFORE_NAME})(?: {_NAME}){{1,4}}",
        rf"(?:{_BEFORE_NAME})(?: {_NAME}){{1,4}},? (?:n[o.]? ?)?{_NUMBER}",
        rf"(?:{_WORD} )?\p{{Lu}}[\p{{L}}-]{{0,30}}?(?i:{_ENDINGS}) {_NUMBER}(?<!(?:19|20)\d\d)",
        r"(?i:p\.? ?o\.? box|postbus|postfach) \d{1,6}\b",
    ]
)
# British and Canadian postcodes are like nothing else, and count with no street too.
_BRITISH_CODE = r"(?i:[A-Z]{1,2}\d[A-Z\d]? \d(?!st|nd|rd|th|[ap]m|[kmgt]b)[A-Z]{2}\b)"
_BRITISH_CODE += r"|[A-Z]\d[A-Z] \d[A-Z]\d\b"
_DIGITS_CODE = r"\d{4} ?[A-Z]{2}\b|(?:\d{5}-\d{3,4}|\d{2,4}[- ]\d{2,3}|\d{4,6})\b(?![-./:]?\d)"
_GAP = r"(?:,? {0,3}\r?\n {0,12}|, {0,3}| )"
_TOWN = rf"{_WORD}(?: {_NAME}){{0,2}}"
# A town counts if a postcode or a comma binds it to the street.
_REST = (
    rf"(?:\.?{_GAP}(?:{_FLAT}))?(?:\.?{_GAP}(?:{_DIGITS_CODE}) {_TOWN}"
    rf"|\.?(?:{_GAP}{_TOWN}){{0,3}}{_GAP}(?:{_BRITISH_CODE}|{_DIGITS_CODE})|\.?, {_TOWN})?"
)
_ADDRESS = regex.compile(
    r"(?<![\w.,/-])(?=[\d#\p{Lu}pfau]|[a-z]{1,2}\d)"  # so that most words are soon passed over
    rf"(?:(?:(?:{_FLAT}){_GAP}(?:{_TOWN}{_GAP})?)?(?:{_STREET}){_REST}|{_BRITISH_CODE})"
)

_LOGIN = r"(?P<name>[\p{L}_][\w.-]{0,38}[^\W_])"
_KEY = (
    r"user(?:[ _-]?(?:name|id))?|login|log[ _-]?in(?: name| id)?|uid|handle|nick(?:name)?|"
    r"screen ?name|account(?:[ _-]?name)?|author|assignee|reporter|owner|(?:creat|updat)ed[ _-]?by"
)
_PHRASES = (
    "user ?name|(?:login|handle)(?= is| was)|user id|logged in as|signed in as|for user|"
    "invalid user|(?:password|publickey) for(?: invalid user)?"
)
_SERVICES = "github|gitlab|twitter|instagram|insta|telegram|discord|skype|slack|tiktok|reddit"
_USERS = regex.compile(
    "|".join(
        [
            rf"(?<![\w@.])@{_LOGIN}",
            rf"(?:(?<!\w)u/|/home/|/Users/|\\\\?Users\\\\?|(?<!\w)~|(?<!\w)[A-Z]{{2,15}}\\){_LOGIN}",
            rf"(?<![^\W_])(?i:{_KEY}|{_SERVICES})[\"']? ?[:=] ?[\"']?"
            rf"(?![\p{{Lu}}]\p{{Ll}}*\b){_LOGIN}",
            rf"(?<![^\W_])(?i:{_PHRASES})(?: is| was)? [\"'`]?{_LOGIN}",
            r"(?<![^\W_])(?i:user|account|login|by|as) "
            rf"(?:[\"'`]{_LOGIN}[\"'`]|(?=\p{{L}}{{1,30}}(?:[\d_]|\.\p{{Ll}})){_LOGIN})",
            rf"(?m:^)(?:\[?[\d:/ -]{{4,20}}\]? )?<[@+]?{_LOGIN}> ",
            # A speaker in a chat, after a time or with a name that no word has.
            r"(?m:^)\[[\d:/ -]{4,20}\] (?P<name>\p{Ll}[\w.-]{1,38}): ",
            r"(?m:^)(?P<name>\p{Ll}{2,20}[._]\p{Ll}{1,2}\d{0,4}): ",
            r"(?<![\w./-])(?P<name>\p{Ll}{3,20}(?:[._]\p{Ll}{1,20})?_?\d{2,4})(?![\w/-]|\.\w)",
        ]
    )
)
# After "username" or "login" these are only the rest of the sentence.
_NO_LOGINS = regex.compile(
    r"(?i)and|or|is|was|to|for|from|in|on|at|of|with|the|an|has|had|not|it|that|this|but|as|by|"
    r"page|screen|form|field|details|attempts?|failed|failure|error|issues?|works|does|will|"
    r"true|false|null|none|unknown|(?:sha|utf|base|int|uint|float|win|iso|rfc|covid)\d+"
)


def find_addresses(text: str) -> Iterator[Stretch]:
    for match in _ADDRESS.finditer(text):
        yield Stretch(match.start(), match.start() + len(match[0].rstrip(". ")), "ADDRESS")


def find_users(text: str) -> Iterator[Stretch]:
    for match in _USERS.finditer(text):
        if not _NO_LOGINS.fullmatch(match["name"]):
            yield Stretch(match.start("name"), match.end("name"), "USER")
