"""Mail, web pages and Word files, as the text that a reader of them sees."""

import email.policy
import re
import warnings
from collections.abc import Iterator
from typing import Any

from ..entry import Entry
from ..errors import CorpusError, RowError
from ..files import suffix_of
from ..input import Input

_PAGE = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!--[^>]*>\s*)*<(!doctype\s+html|html)\b", re.I)
# The headers that a mail program writes, and nobody types.
_MAIL = re.compile(
    r"(From \S.*\n)?(?=[\w-]+:)(([\w-]+:|[ \t]).*\n)*?"
    r"(MIME-Version|Received|Return-Path|Message-ID|Content-Transfer-Encoding):",
    re.I,
)
_NEXT_MAIL = re.compile(rb"^From \S.*\n(?=[\w-]+:)", re.M)  # in an mbox file
_WORD_PARTS = ("header", "document", "footer", "footnotes", "endnotes", "comments")
_STRICT = (  # The namespace of "Strict Open XML", and the usual one.
    b"purl.oclc.org/ooxml/wordprocessingml/main",
    b"schemas.openxmlformats.org/wordprocessingml/2006/main",
)
_UNSEEN = "title, [hidden], [style*='display:none'], [style*='display: none']"
_BLOCKS = re.compile(
    "^(address|article|aside|blockquote|br|button|caption|center|d[dlt]|div|figcaption|footer|form"
    "|h[1-6r]|header|legend|li|main|nav|option|p|pre|section|summary|table|t[dhr]|textarea|[ou]l)$"
)


def is_mine(file: Input) -> bool:
    return not file.gold and _kind(file) is not None


def read(file: Input) -> Iterator[Entry]:
    source, kind = file.source, _kind(file)
    if kind == "a Word file":
        yield Entry(source.name, _word_text(file))
    elif kind == "mail":
        mails = [(source.name, source.data())]
        if _NEXT_MAIL.match(mails[0][1]):
            numbered = enumerate(_NEXT_MAIL.split(mails[0][1])[1:], 1)
            mails = [(f"{source.name}, message {i}", mail) for i, mail in numbered]
        yield from file.each(mails, lambda place, mail: _read_mail(file, place, mail))
    else:
        yield Entry(source.name, html_texts(source.text())[0])
    file.reading = kind or "a web page"


def html_texts(page: str) -> tuple[str, str]:
    """What a page shows, with a line for each block, and the same strings as they stand in it."""
    from bs4 import BeautifulSoup

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a short page looks like a file's name, and the like
        soup = BeautifulSoup(page.replace("\0", ""), "html.parser")
    for element in soup.select(_UNSEEN):
        element.clear()
    for line_break in soup.find_all("br"):
        line_break.append("\n")
    strings = soup.get_text()
    for block in soup.find_all(_BLOCKS):
        block.insert(0, "\0")
        block.append("\0")
    lines = (re.sub("[ \t\r\n]+", " ", line).strip() for line in soup.get_text().split("\0"))
    return "\n".join(filter(None, lines)), strings


def _kind(file: Input) -> str | None:
    source, suffix = file.source, suffix_of(file.source.path)
    if "word/document.xml" in source.members:
        return "a Word file"
    if suffix in (".eml", ".mbox") or _MAIL.match(source.start):
        return "mail"
    is_page = suffix in (".html", ".htm", ".xhtml") or _PAGE.match(source.start)
    return "a web page" if is_page else None


def _read_mail(file: Input, place: str, data: bytes) -> Entry:
    try:
        mail: Any = email.message_from_bytes(
            data.removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default
        )
        head = [f"{name}: {mail[name]}" for name in ("From", "To", "Subject") if name in mail]
        fields = {name: str(mail[name]) for name in ("cc", "bcc", "date") if name in mail}
        text, body = "", mail.get_body(("plain", "html"))
        if body is not None:
            body.set_param("charset", file.options.encoding or body.get_content_charset("utf-8"))
            text = body.get_content(errors="strict").replace("\r\n", "\n")
            text = html_texts(text)[0] if body.get_content_subtype() == "html" else text
        attachments = list(mail.iter_attachments())
    except Exception as error:  # Damage shows as errors of many kinds.
        raise RowError(
            f"the mail cannot be decoded ({str(error)!r}). Name its --encoding, or save it again."
        ) from None
    for _ in attachments:
        file.notices.add(place, "attachment", "left out. Save one as a file to have it read.")
    return Entry(place, "\n".join([*head, "", text]) if head else text, fields=fields)


def _word_text(file: Input) -> str:
    from docx2txt.docx2txt import xml2text

    parts = file.source.members
    names = [n for kind in _WORD_PARTS for n in parts if re.fullmatch(rf"word/{kind}\d*\.xml", n)]
    try:
        texts = [xml2text(parts[name].read_bytes().replace(*_STRICT)).strip() for name in names]
    except Exception as error:  # Damage shows as errors of many kinds.
        raise CorpusError(
            f"{file.source.name}: the Word file is damaged ({str(error)!r}). Save it again."
        ) from error
    return "\n".join(filter(None, texts)).replace("\n\n", "\n")
