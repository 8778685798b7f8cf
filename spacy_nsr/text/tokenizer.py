"""`spacy_nsr.Tokenizer.v1`: spaCy's own class, with one pattern for all languages.

Each match of the infix pattern is a token, so a stretch between spaces is read in one pass. There
are no prefixes or suffixes, which spaCy takes off one by one, in quadratic time. Nor are there
special cases: once one has matched, spaCy caches nothing more of that text.

To keep the time linear, a rule either has a bounded length or takes all the letters that it read.
A token's colons are bounded too, since spaCy's `like_url` is quadratic in them.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.util import registry

from .lexemes import use_fast_getters

TOKENIZER = "spacy_nsr.Tokenizer.v1"
_CACHED_STRETCHES = 100_000

# Thai, Lao, Burmese, Khmer, kana and Chinese characters
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
_BY_CHARACTER = f"{UNSPACED}\uac00-\ud7a3"  # In Hangul, a name's particles follow with no space.
# Their stop ends no sentence. Left out are those that are often words, such as "No" and "Mass".
_ABBREVIATIONS = """
    Mr Mrs Ms Messrs Dr Dra Prof Sr Sra Srta Jr Mme Mlle Hr Fr Rev St Mt Ft
    Adm Capt Col Gen Gov Lt Maj Rep Sen Sgt
    Bros Co Corp Inc Ltd Pty Pvt Dept Ave Blvd Rd Nr Rs Ph.D
    Jan Feb Apr Aug Sep Sept Oct Nov Dec
    Ariz Calif Colo Conn Fla Ga Kan Ky Md Mich Minn Neb Nev Okla Tenn Va Wis
    vs bzw ca
"""
_ELIDED = "[cdjlmnstL]|[Qq]u|[Uu]n|(?:[DdNn]e|[Dd]a|[Ss]u|[Aa])ll"


@registry.tokenizers(TOKENIZER)
def create_tokenizer() -> Callable[[Language], Tokenizer]:
    return make_tokenizer


def make_tokenizer(nlp: Language) -> Tokenizer:
    use_fast_getters(nlp.vocab)
    return Tokenizer(
        nlp.vocab, infix_finditer=_token_pattern().finditer, max_cache_size=_CACHED_STRETCHES
    )


def has_our_tokenizer(nlp: Language) -> bool:
    return nlp.config["nlp"]["tokenizer"].get("@tokenizers") == TOKENIZER


def takes_linear_time(tokenizer: object) -> bool:
    """Whether it is spaCy's class without the affix rules that a long run of marks would stall."""
    return isinstance(tokenizer, Tokenizer) and not (
        tokenizer.prefix_search or tokenizer.suffix_search or tokenizer.url_match
    )


def by_character(word: str) -> list[str]:
    """The word's tokens if it is of a script that is cut by character, or else the word."""
    is_cut = not word.isascii() and re.search(f"[{_BY_CHARACTER}]", word)
    return _token_pattern().findall(word) if is_cut else [word]


@cache
def _token_pattern() -> re.Pattern[str]:
    capitals, marks, formats, raised = _unicode_classes("Lu", "M.", "Cf", "No")
    alnum = rf"[^\W_{_BY_CHARACTER}{raised}]"
    capital, small = f"[{capitals}]", rf"[^\W\d_{_BY_CHARACTER}{capitals}]"
    mark = f"[{marks}\U0001f3fb-\U0001f3ff\U000e0020-\U000e01ef]"  # with the modifiers of emoji
    end = r"(?![^\W_])"
    apostrophe = "['\u2019]"
    clitic = f"(?i:[sdm]|ll|re|ve){end}"
    in_url = rf"[^\W{_BY_CHARACTER}]"
    host = r"(?:[A-Za-z0-9\xc0-\u024f-]{1,63}\.){1,6}"
    path = rf"(?:{in_url}|[-.~:/?#@!$&*+=%]|,(?=\d)|\([\w.,%-]{{1,60}}\))"
    path_end = r"(?:(?<=[^\W_])|(?<=[/=)]))"
    joint = "|".join(
        [
            rf"[._\u200b](?={small})",  # example.org, snake_case
            r"(?<=\d)(?:[.:/](?=\d)|,(?=\d{1,3}(?!\d)))",  # 1,000.5 and 10:30, but not 7,2024
            r"(?<=[A-Z])-(?=\d)",  # F-16
            rf"(?!\u200b)[{formats}]{{1,4}}",  # a soft hyphen, a joiner
        ]
    )
    rules = [
        r"[A-Za-z]+(?=[,)]?\Z)|[,;()\"]|\.\Z|\s+",  # the common cases first, for speed
        rf"(?:https?://|www\.){path}+{path_end}",
        rf"(?:[a-z]{{2,8}}://|{host}(?:com|org|net|edu|gov|io)/){path}{{1,200}}{path_end}",
        rf"{alnum}[A-Za-z0-9\xc0-\u024f_.+'-]{{0,63}}@{host}[A-Za-z]{{2,24}}",
        f"(?:{'|'.join(map(re.escape, _ABBREVIATIONS.split()))})\\.(?!{small})",
        r"(?:[a-z]\.){2,6}(?![a-z])|[a-z]\.[A-Z]\.|[vp]\.\Z",  # e.g., z.B., v.
        rf"(?<!°)(?:{capital}\.){{1,8}}(?:[A-Z]{end}|(?!{small}))",  # J., U.S., U.S
        f"[A-Z]{{1,3}}&[A-Z]{{1,3}}{end}",  # AT&T
        f"(?i:[a-z]{{2,6}}(?=n{apostrophe}t{end})|n{apostrophe}t{end})",  # do|n't
        rf"(?<=[\w.]){apostrophe}{clitic}|(?<=\w){apostrophe}{small}+",  # Ann|'s, Ankara|'da
        rf"(?:{_ELIDED}){apostrophe}(?!{clitic})(?=\w)",  # l'|Italie, dell'|Italia
        # A word or a number, which may begin as O'Neill, -5 or .5 do.
        rf"(?:{alnum}{{1,2}}{apostrophe}(?!{clitic})|(?<![^(\[])[-+.](?=\d))?"
        f"{alnum}+(?:{mark}+{alnum}*|(?:{joint}){alnum}+){{0,64}}",
        r"(?<!\w)@(?![A-Z]?[a-z]+\b)[A-Za-z0-9_]{1,30}",  # a handle, unless it may be a name
        r"&#?\w{2,8};|\\[nrt](?![a-z])|%20",  # the escapes of HTML, JSON and URLs
        r"\.+|-+|=+|\*+|_+|#+|~+|``|''(?!\w)",
        "[\U0001f1e6-\U0001f1ff]{2}",  # a flag
        rf".(?:{mark}|\u200d\W)*",
    ]
    return re.compile("|".join(rules))


def _unicode_classes(*categories: str) -> list[str]:
    """The characters of each category as ranges, since `re` has no `\\p`.

    A saved tokenizer holds only a pattern, which `re` must read. Past the first two planes are
    only Chinese characters and the modifiers of emoji.
    """
    table = "".join(map(unicodedata.category, map(chr, range(0x20000))))
    return [
        "".join(
            f"{chr(run.start() // 2)}-{chr(run.end() // 2 - 1)}"
            for run in re.finditer(f"(?:{category})+", table)
        )
        for category in categories
    ]
