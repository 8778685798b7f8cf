import gzip

import pytest
import spacy

from spacy_nsr.training.name_lists import NameFile, tokenise_names

NAMES = ["Acme, Inc.", 'Café "Zoë"', "Bo", "Société Générale", "Crédit Agricole"]


@pytest.mark.filterwarnings("ignore:.*is not UTF-8")
@pytest.mark.parametrize(
    "content",
    [
        "\n".join(NAMES).encode(),
        "\r\n\r\n".join(NAMES).encode("utf-8-sig"),
        " \r".join(NAMES).encode("utf-16"),
        "\n".join(NAMES).encode("cp1252"),
        gzip.compress("\n".join(NAMES).encode()),
        '"Acme, Inc.",,\n"Café ""Zoë""",,\n,,\nBo,,\n'.encode() + ",,\n".join(NAMES[3:]).encode(),
    ],
    # The bytes cannot name the cases: gzip's hold the time, and both test processes must agree.
    ids=["plain", "bom", "utf-16", "cp1252", "gzip", "csv"],
)
def test_a_list_as_people_save_it(tmp_path, content):
    (tmp_path / "list").write_bytes(content)
    assert list(NameFile(tmp_path / "list")) == NAMES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n ;\n", "list: the list is empty"),
        ("Acme\nBo\t7\n", r"list:2: 'Bo\\t7' looks like a row of a table"),
        ("name;id\n" + "Bo;1\n" * 4, "list:1: .* a row of a table"),
        ('Bo\n"Acme\nInc."', "list:2: .* a line break"),
        ("Acme, Bo, Cy", "several names"),
        ('[\n"Acme"\n]', "list:1: .* JSON"),
        ('{"label": "ORG", "pattern": "Acme"}', "JSON"),
        ("PK\x03\x04", "Office file"),
    ],
)
def test_what_is_no_list_is_refused(tmp_path, content, message):
    (tmp_path / "list").write_text(content)
    with pytest.raises(ValueError, match=message):
        list(NameFile(tmp_path / "list"))


def test_names_get_every_likely_tokenisation():
    nlp = spacy.blank("en")
    spellings = [(zoe, s) for zoe in ("Zoë", "Zoe\u0308") for s in ("'s", "\u2019s")]
    assert set(tokenise_names(nlp, ["Rolls-Royce", "Zoe\u0308's\xa0Bar", " "])) == {
        ("Rolls-Royce",),
        ("Rolls", "-", "Royce"),
        *((zoe + s, "Bar") for zoe, s in spellings),
        *((zoe, s, "Bar") for zoe, s in spellings),
    }
