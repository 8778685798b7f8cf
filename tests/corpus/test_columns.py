"""Column files of each kind, with their right readings, and broken ones with their messages."""

import gzip
import logging
import tracemalloc
import zipfile

import pytest
import spacy
from spacy.vocab import Vocab

from spacy_nsr import read_conll
from spacy_nsr.corpus import CorpusWarning, place_of
from tests.corpus.forms import marked, read

pytestmark = pytest.mark.filterwarnings("ignore::spacy_nsr.corpus.CorpusWarning")

ANA = ["[Ana Reis:PER] rows"]
TWO_SENTENCES = ["[Ana:PER] rows far | [Bo:PER] swims too"]
TWO_DOCUMENTS = ["[Ana:PER] rows", "[Bo:PER] swims"]

READINGS = {
    # Tags
    "iob1 neighbours": ("Ana I-PER\nBo B-PER\nOslo I-LOC\n", ["[Ana:PER] [Bo:PER] [Oslo:LOC]"]),
    "ioe": ("Ana I-PER\nReis E-PER\nBo E-PER\n", ["[Ana Reis:PER] [Bo:PER]"]),
    "suffixes": ("Ana PER-B\nReis PER-I\nrows O\n", ANA),
    "bare types": ("Ana\tPER\nReis\tPER\nrows\tO\n", ANA),
    "bare type like a tag": ("a@b\tE-MAIL\nto\tO\nAna\tPER\n", ["[a@b:E-MAIL] to [Ana:PER]"]),
    "bare type, once": ("Ana\tPerson\nin\tO\nOslo\tGPE\n", ["[Ana:Person] in [Oslo:GPE]"]),
    "sentence ends entity": ("Ana I-PER\n\nBo I-PER\n", ["[Ana:PER] | [Bo:PER]"]),
    "unknown": ("Ana B-PER\nand _\nBo -\nrow O\n", ["[Ana:PER] ?and ?Bo row"]),
    "no entities": ("It O\nrains O\n", ["It rains"]),
    "padded tags": ("Ana\t B-PER \nReis\tI-PER\xa0\nrows\tO\t\t\n", ANA),
    "label with spaces": (
        "-DOCSTART- -X- O\nHead -X- _ B-Job Title\ncook -X- _ I-Job Title\nleft -X- _ O\n",
        ["[Head cook:Job Title] left"],
    ),
    # Layers
    "first layer": ("Ana\tB-PER\tB-ORG\nReis\tI-PER\tO\nrows\tO\tO\n", ANA),
    "empty first layer": ("Ana\tO\tB-PER\nrows\tO\tO\n", ["Ana rows"]),
    "last with docstart": ("Ana B-X B-PER\nReis O I-PER\nrows O O\n\n-DOCSTART- O O\n", ANA),
    "chunks": ("Ana B-NP B-PER\nReis I-NP I-PER\nrows B-VP O\n", ANA),
    "unknowns only": ("Ana _ B-PER\nReis _ I-PER\nrows _ O\n", ANA),
    "segmentation": ("东 B B-LOC\n京 E I-LOC\n大 S O\n", ["[东 京:LOC] 大"]),
    "ragged": ("Ana B-PER B-ORG\nReis I-PER\nrows O\n", ANA),
    "misc with no O": (
        "1-2\tAna's\t_\t_\t_\n1\tAna\tAna\tPROPN\tNER=B-PER|SpaceAfter=No\n2\t's\tbe\tAUX\t_\n"
        "2.1\tis\tbe\tAUX\t_\n3\there\there\tADV\tSpaceAfter=No\n",
        ["[Ana:PER] 's here"],
    ),
    "misc with O": ("1\tAna\tne=B-PER\n2\tis\tne=O\n3\tin\t_\n", ["[Ana:PER] is ?in"]),
    "misc with no key": ("1\tAna\tB-PER\n2\tis\tSpaceAfter=No|O\n", ["[Ana:PER] is"]),
    "conllu, capitals in lemmas only": (
        "1\tana\tAna\tPROPN\t_\t_\t2\tnsubj\t_\tNER=B-PER\n2\trows\trow\tVERB\t_\t_\t0\troot\t_\t_\n"
        "3\thome\thome\tADV\t_\t_\t2\tobl\t_\t_\n",
        ["[ana:PER] rows home"],
    ),
    "conllu, lemmas like tags": (
        "1\tO\to\tDET\t_\t_\t2\tdet\t_\t_\n2\tZORVA\tZorva\tPROPN\t_\t_\t0\troot\t_\tname=B-ORG\n",
        ["O [ZORVA:ORG]"],
    ),
    # Cells
    "tabs as padding": ("Ana\t\tB-PER\nReis\tI-PER\nrows\t\t\tO\n", ANA),
    "tabs and spaces": ("Ana NNP\tB-PER\nReis NNP\tI-PER\nrows VBZ\tO\n", ANA),
    "a space for a tab": ("Ana\tB-PER\nReis I-PER\nrows\tO\n", ANA),
    "token with a space": ("Ana Reis B-PER\nrows O\nfar O\n", ["[Ana Reis:PER] rows far"]),
    "unquoted comma": ("Ana,B-PER\n,,O\n1,500,O\nof,O\nit,O\n", ["[Ana:PER] , 1,500 of it"]),
    "quote tokens": ('" " O O\nAna NNP I-NP B-PER\n" " O O\n', ['" [Ana:PER] "']),
    "quoted tsv": ('""""\tO\nAna\tB-PER\n","\tO\n', ['" [Ana:PER] ,']),
    "all quoted": ('"word" "tag"\n"Ana" "B-PER"\n"Reis" "I-PER"\n"rows" "O"\n', ANA),
    "comma tokens": (", O\n, O\nAna B-PER\n", [", , [Ana:PER]"]),
    "lemma first": ("be\tWas\tO\nana\tAna\tB-PER\n", ["Was [Ana:PER]"]),
    "part of speech first": ("N Ana B-PER\nN Reis I-PER\nV rows O\n", ANA),
    "numbers only": ("1\t1999\tB-DATE\n2\t20\tO\n", ["[1999:DATE] 20"]),
    "words like tags": ("I O\ne-mail O\n", ["I e-mail"]),
    "article o": ("O DET O\nrio NOUN B-LOC\n", ["O [rio:LOC]"]),
    "hash rows, bare": (
        "# NOTE\nto O\n\n#Oslo CITY\nor O\nBo PER\n",
        ["to | [#Oslo:CITY] or [Bo:PER]"],
    ),
    "utf-8 by chance": ("für O\nSpaß“ O\n".encode("cp1252"), ["für Spaß“"]),
    "hash rows": ("# a note\n#Oslo B-LOC\n# O\n#end note here\n1 O\n", ["[#Oslo:LOC] # 1"]),
    "source comments": ("#\tsome.site\t[2001]\n1\tAna\tB-PER\n2\tReis\tI-PER\n3\trows\tO\n", ANA),
    # Above the data
    "header": ("Tag;Lemma;Word\nB-PER;a;Ana\nI-PER;r;Reis\nO;row;rows\n", ANA),
    "other header": ("Mot\tÉtiquette\nAna\tB-PER\nReis\tI-PER\nrows\tO\n", ANA),
    "other header, bare": (
        "Mot\tClasse\nAna\tPER\nReis\tPER\nrows\tO\nBo\tX\n",
        [ANA[0] + " [Bo:X]"],
    ),
    "data frame": (",0,1\n0,Ana,B-PER\n1,Reis,I-PER\n2,rows,O\n", ANA),
    "row names": (
        '"word"\t"tag"\n"1"\t"Ana"\t"B-PER"\n"2"\t"Reis"\t"I-PER"\n"3"\t"rows"\t"O"',
        ANA,
    ),
    "row names, commas": ("word,tag\n1,Ana,B-PER\n2,Reis,I-PER\n3,rows,O\n", ANA),
    "no last heading": ("id,word,tag\n1,Ana,B-PER,x\n2,Reis,I-PER,x\n3,rows,O,x\n", ANA),
    "title and header": ("Harbour notes,\n,\ntoken,label\nAna,B-PER\nReis,I-PER\nrows,O\n", ANA),
    "separator line": ("sep=;\nAna;B-PER\nReis;I-PER\nrows;O\n", ANA),
    "joined files": ("\ufeffword,tag\nAna,B-PER\n\ufeffword,tag\nrows,O\n", ["[Ana:PER] | rows"]),
    # Sentences
    "sparse sentence ids": (
        "Sentence #,Word,Tag\nS 1,Ana,B-PER\n,rows,O\n,far,O\nS 2,Bo,B-PER\n,swims,O\n,too,O\n",
        TWO_SENTENCES,
    ),
    "sentence ids": (
        "7 Ana B-PER\n7 rows O\n7 far O\n8 Bo B-PER\n8 swims O\n8 too O",
        TWO_SENTENCES,
    ),
    "token ids": ("1 Ana B-PER\n2 rows O\n3 far O\n1 Bo B-PER\n2 swims O\n3 too O", TWO_SENTENCES),
    "end flags": (
        "Ana B-PER _\nrows O _\nfar O A|EndOfSentence\nBo B-PER _\nswims O _\ntoo O _\n",
        TWO_SENTENCES,
    ),
    "end flags inside an entity": (
        "Dr B-PER _\n. I-PER EndOfSentence\nBo I-PER EndOfSentence\n"
        "Al B-PER EndOfSentence\nis O _\n",
        ["[Dr . Bo:PER] | [Al:PER] | is"],
    ),
    "stray empty row": (
        "sent,word,tag\n1,Ana,B-PER\n,,\n1,Reis,I-PER\n2,rows,O\n",
        ["[Ana Reis:PER] | rows"],
    ),
    "empty rows": ("Ana,B-PER\nrows,O\nfar,O\n,\n,\nBo,B-PER\nswims,O\ntoo,O\n", TWO_SENTENCES),
    "doubled returns": ("Ana B-PER\r\r\nrows O\r\r\n\r\r\nfar O\r\r\n", ["[Ana:PER] rows | far"]),
    # Documents
    "docstart in a cell": (
        "1,Ana,B-PER\n2,rows,O\n0,-DOCSTART-,O\n1,Bo,B-PER\n2,swims,O",
        TWO_DOCUMENTS,
    ),
    "docstart with a name": (
        "Ana\tB-PER\nrows\tO\n-DOCSTART- (2 x)\nBo\tB-PER\nswims\tO",
        TWO_DOCUMENTS,
    ),
    "docstart as a word": ("-DOCSTART- O\nsay O\nDOCSTART O\n", ["say DOCSTART"]),
    "docstart with no dashes": ("Ana B-PER\nrows O\nDOCSTART O\nBo B-PER\nswims O", TWO_DOCUMENTS),
    "begin document": (
        "#begin document (a)\nAna B-PER\nrows O\n#end document\n"
        "#begin document (b)\nBo B-PER\nswims O\n#end document\n",
        TWO_DOCUMENTS,
    ),
    "repeated document ids": (
        "# doc_id = a\nAna B-PER\n\n# doc_id = a\nrows O\n\n# doc_id = b\nBo B-PER\n",
        ["[Ana:PER] | rows", "[Bo:PER]"],
    ),
    "document heading": (
        "doc,word,tag\na,Ana,B-PER\na,rows,O\nb,Bo,B-PER\nb,swims,O",
        TWO_DOCUMENTS,
    ),
    "document ids": (
        "a.txt Ana B-PER\na.txt rows O\n\na.txt far O\n\nb.txt Bo B-PER\nb.txt swims O\n",
        ["[Ana:PER] rows | far", "[Bo:PER] swims"],
    ),
}


@pytest.mark.parametrize(("content", "expected"), READINGS.values(), ids=READINGS)
def test_readings(tmp_path, content, expected):
    assert marked(read(tmp_path / "in.txt", content)[0]) == expected


FAULTS = {
    "no type": ("It O\nAna B\nReis I\n", 2, "no entity type.*--entity-type"),
    "empty type": ("Ana B-\nis O\nBo B-PER\n", 1, "no entity type"),
    "two tags": ("It\tO\nAna\tB-PER|B-ORG\n", 2, "more than one tag"),
    "two bare types": ("It\tO\nis\tO\nAna\tPER,ORG\n", 3, "more than one tag"),
    "no token": ("Ana\tB-PER\n\tI-PER\nrows\tO\n", 2, "no token"),
    "no token, spaces": ("Ana B-PER\nrows O\n O\n", 3, "no token"),
    "no tag": ("Ana\tB-PER\nrows\t\nfar\tO\n", 2, "'rows' has no tag"),
    "no first tag": ("Ana\nrows O\nfar O\n", 1, "'Ana' has no tag.*--skip-lines 1"),
    "no prefix": ("Ana PER\nand O\nBo B-PER\n", 1, "'PER' is not a tag"),
    "bad tag of a hashtag": ("Ana B-PER\n#rows OO\nfar O\n", 2, "'OO' is not a tag"),
    "zero": ("Ana B-PER\nrows 0\nfar 0\n", 2, "digit"),
    "odd joint": ("It O\nis O\nAna B:PER\n", 3, "not a tag"),
    "short row": ("Ana NNP B-PER\nrows O\nfar RB O\n", 2, "2 columns where others have 3"),
    "token or tag": ("It O\nis O\nJackie O B-PER\n", 3, "3 columns"),
    "link or label": ("It O\nis O\nAna B-PER Q42\n", 3, "3 columns"),
    "tags past the header": ("id,word,pos,tag\n1,Ana,N,x\n2,Bo,N,I-X,V,O\n", 2, "no tag"),
    "open quote": ('",",O\n"a,b",O\n"Ana,B-PER\n', 3, "quote"),
    "no tokens": ("sent,pos,tag\n1,NNP,B-PER\n1,VBZ,O\n", 2, "--token-column"),
    "class numbers": ("Ana\t1\nrows\t0\n", 1, "no column of entity tags"),
    "chunks only": ("Ana NNP B-NP\nrows VBZ B-VP\n", 1, "--tag-column"),
    "prose": ("Ana rows to Oslo.\nBo swims.\n", 1, "no column of entity tags"),
    "empty": ("\n-DOCSTART- O\n", 1, "no documents"),
    "webanno, no layers": ("#FORMAT=WebAnno TSV 3.2\n\n1-1\t0-3\tAna\tPER\n", 3, "no layers"),
    "binary": (b"\x7fELF\x02\x01\x01\0\0\0\0\0\x03\0", 1, "binary"),
    "late binary": (b"a O\n" * 2000 + b"\0\n", 2001, "binary"),
    "spreadsheet": (b"PK\x03\x04 and so on", 1, "Office"),
    "long line": ("a O\n" + "a" * 100_001, 2, "longer than 100,000"),
    "mixed encodings": ("é O\n".encode() + b"a O\n\xe9 O\n", 1, "mixes encodings"),
    "mixed the other way": (b"\xe9 O\n" + "é O\n".encode(), 2, "mixes encodings"),
    "a damaged byte": ("été O\n".encode() + b"\xff O\n", 2, "not valid UTF-8.*--encoding"),
    "cut utf-16": ("a O\nb O\n".encode("utf-16")[:-1], 2, "not valid UTF-16"),
}


@pytest.mark.parametrize(("content", "line", "cause"), FAULTS.values(), ids=FAULTS)
def test_faults_name_their_line(tmp_path, content, line, cause):
    with pytest.raises(ValueError, match=rf"in\.txt:{line}: .*{cause}"):
        read(tmp_path / "in.txt", content)


OVERRIDES = [
    ({"encoding": "cp1250"}, "Łódź B-LOC\n".encode("cp1250"), ["[Łódź:LOC]"]),
    ({"separator": "|"}, "Ana|B-PER\nReis|I-PER\nrows|O\n", ANA),
    ({"quotes": False}, '"Ana",B-PER\n', ['["Ana":PER]']),
    ({"quotes": True}, '"Ana"\tB-PER\n', ["[Ana:PER]"]),
    ({"comments": True}, "# O\nAna B-PER\n", ["[Ana:PER]"]),
    ({"comments": False}, "b O\n\n#a thing\n", ["b | [#a:thing]"]),
    ({"skip_lines": 1}, "Vitamin O\nAna B-PER\n", ["[Ana:PER]"]),
    ({"header": True}, "x O\nAna B-PER\n", ["[Ana:PER]"]),
    ({"header": False}, "word\ttag\nis\tO\n", ["[word:tag] is"]),
    ({"token_column": 2}, "be is O\nana Ana B-PER\n", ["is [Ana:PER]"]),
    ({"tag_column": -1}, "Ana B-X B-PER\n", ["[Ana:PER]"]),
    ({"tag_column": "Fein"}, "Wort grob fein\nAna B-X B-PER\n", ["[Ana:PER]"]),
    ({"tag_column": "none"}, "Ana B-PER\nis oops\n", ["?Ana ?is"]),
    ({"tag_key": "ne"}, "1\tAna\tname=B-X|ne=B-PER\n", ["[Ana:PER]"]),
    ({"sentence_column": 3}, "Ana B-PER a\nrows O b\n", ["[Ana:PER] | rows"]),
    ({"sentence_column": "none"}, "sent word tag\n1 Ana B-PER\n2 rows O\n", ["[Ana:PER] rows"]),
    ({"document_column": 3}, "Ana B-PER a\nrows O b\n", ["[Ana:PER]", "rows"]),
    ({"scheme": "bare"}, "x B-52\nis O\n", ["[x:B-52] is"]),
    ({"tag_names": "O,B-PER,I-PER"}, "1 Ana 1\n2 Reis 2\n3 rows 0\n", ANA),
    ({"tag_names": ["O", "PER"]}, "word,tag\nAna,1\nReis,1\nrows,0\n", ANA),
    ({"entity_type": "PER"}, "Ana B\nReis I\nrows O\n", ANA),
    ({"split_at_blank_lines": True}, "Ana B-PER\nrows O\n\n\nBo B-PER\nswims O\n", TWO_DOCUMENTS),
    ({"split_every": 2}, "a O\n\nb O\n\nc O\n-DOCSTART-\nd O\n\ne O", ["a | b", "c", "d | e"]),
]


@pytest.mark.parametrize(("options", "content", "expected"), OVERRIDES, ids=lambda v: str(v)[:30])
def test_an_option_overrides_each_guess(tmp_path, options, content, expected):
    assert marked(read(tmp_path / "in.txt", content, **options)[0]) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheme": "iob3"}, "--scheme cannot be 'iob3'.*bioes"),
        ({"scheme": "bio"}, ":1: .*'S-PER' is not part of the scheme iob2"),
        ({"encoding": "rot13"}, "--encoding"),
        ({"encoding": "ascii"}, ":2: .*not valid ascii"),
        ({"split_every": 0}, "--split-every.*1 or more"),
        ({"split_every": "2"}, "whole number"),
        ({"tag_column": 0}, "1 is the first"),
        ({"tag_column": 3}, "no column 3.*2 columns"),
        ({"tag_column": 1, "token_column": 1}, "cannot share"),
        ({"tag_key": "ne"}, "no column holds 'ne='"),
    ],
)
def test_bad_options(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "in.txt", "Ana S-PER\né O\n", **options)


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        (b"a O\nJ\xf6rg B-PER\n", "in.txt:2: the file is not UTF-8"),
        ("a O\n\nb O\n", "--split-at-blank-lines or --split-every"),
        ("a B-X\nb O\nc I-X\nd B-X\n", "in.txt:3: this entity lacks the opening tag"),
        ("a S-X\nb B-X\nc O\n", "in.txt:2: this entity lacks the closing tag"),
        ("Notes on boats\na O\nb O\n", "in.txt:1: skipped 'Notes on boats' as a title"),
        ("a O\nb O\nc d O\n", "in.txt:3: this row has too many separators"),
        ("Mot Classe\nb O\n", "If it is a header, give --header"),
        ("a B-per\nb B-PER\n", "differ only in case"),
        ("Ana B-PER O\nBo B-ORG B-LOC\n", "column 2 is read and not 3"),
        ("-DOCSTART-\nAna B-PER O\nBo B-ORG B-LOC\n", "column 3 is read and not 2"),
        ("Ask O\nDravex. B-ORG\n, O\n", "in.txt:2: punctuation is glued to 1 token"),
        ("a B-X\nb _\n", "no token is tagged O"),
    ],
)
def test_what_may_surprise_gets_a_notice(tmp_path, content, notice):
    [given] = read(tmp_path / "in.txt", content)[1]
    assert notice in given


def test_the_inferences_are_logged_and_a_regular_file_gets_no_notice(tmp_path, caplog):
    content = "Ana\tX\tU-PER\n\nrows\tY\tO\n-DOCSTART-\nfar\tZ\t_\n".encode("utf-16")
    with caplog.at_level(logging.INFO, "spacy_nsr"):
        assert read(tmp_path / "in.txt", content)[1] == []
    assert [message.split(": ")[1] for message in caplog.messages] == [
        "UTF-16, tab-separated, tokens in column 1, tags in column 3, BILOU",
        "2 documents, 3 sentences, 3 tokens, 1 entity (PER 1), 1 token with an unknown tag",
    ]


def test_the_reading_does_not_depend_on_where_the_evidence_lies(tmp_path):
    rows = "".join(f"w{i}\tO\n" for i in range(5000))
    [doc], _ = read(tmp_path / "in.txt", f'"Bo"\tO\n{rows}""""\tO\nAna\tPER\n')
    assert marked([doc[-2:].as_doc()]) == ['" [Ana:PER]']
    assert doc[0].text == "Bo"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("padding", [4_094, 70_000])
def test_the_first_accent_may_come_late_or_between_two_blocks(tmp_path, encoding, padding):
    rows = "a O\n" * (padding // 4) + "a" * (padding % 4) + "Jörg B-PER\n"
    [doc], _ = read(tmp_path / "in.txt", rows.encode(encoding))
    assert doc[-1].text.lstrip("a") == "Jörg"


def test_docs_have_spaces_places_and_the_given_vocab(tmp_path):
    (tmp_path / "in.txt").write_text("# note\nAna B-PER\n. O\n\nBo B-PER\n")
    vocab = spacy.blank("nl").vocab
    [doc] = read_conll(str(tmp_path / "in.txt"), vocab)
    assert doc.vocab is vocab
    assert doc.text == "Ana . Bo "
    assert place_of(doc, 2) == f"{tmp_path / 'in.txt'}:5"
    assert place_of(doc.copy()) is None
    assert next(read_conll(tmp_path / "in.txt"))[0].is_title


def test_a_folder_has_a_document_a_file_in_natural_order(tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "10.txt").write_text("ten O\n\nagain O\n")
    (tmp_path / "9.tsv.gz").write_bytes(gzip.compress(b"nine\tB-NUM\n"))
    (tmp_path / "more" / "1.csv").write_text("last,O\n")
    (tmp_path / "README.md").write_text("About these files")
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    with pytest.warns(CorpusWarning) as notices:
        assert marked(read_conll(tmp_path)) == ["[nine:NUM]", "ten | again", "last"]
    assert ["README.md: skipped" in str(notice.message) for notice in notices] == [True]


def test_a_cut_gzip_file_is_refused(tmp_path):
    with pytest.raises(ValueError, match="cut short"):
        read(tmp_path / "in.gz", gzip.compress(b"a O\n" * 10_000)[:-9])


def test_memory_does_not_grow_with_the_file(tmp_path):
    def peak(documents):
        (tmp_path / "in.txt").write_text(("-DOCSTART-\n" + "Ana B-PER\nrows O\n" * 20) * documents)
        tracemalloc.start()
        assert sum(1 for _ in read_conll(tmp_path / "in.txt", Vocab())) == documents
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(250) < 1.5 * peak(60)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("conll03-en/eng.train", (946, 14_041, 203_621, 23_499, 113)),
        ("conll03-en/eng.testa", (216, 3_250, 51_362, 5_942, 109)),
        ("conll03-en/eng.testb", (231, 3_453, 46_435, 5_648, 124)),
        ("conll2002/ned.train", (287, 15_806, 202_644, 13_344, 859)),
        ("conll2002/ned.testa", (74, 2_895, 37_687, 2_616, 84)),
        ("conll2002/ned.testb", (119, 5_195, 68_875, 3_941, 409)),
        ("conll2002/esp.train", (1, 8_323, 264_715, 18_798, 1_238)),
        ("wikigold/wikigold.conll.txt", (145, 1_696, 39_007, 3_558, 144)),
        ("sec-filings/FIN5.txt", (5, 1_164, 41_010, 1_168, 413)),
    ],
)
def test_the_counts_of_real_corpora(corpora, tmp_path, name, counts):
    path = corpora / name
    if name.startswith("conll2002"):
        with zipfile.ZipFile(corpora / "conll02" / "conll2002.zip") as archive:
            path = archive.extract(name, tmp_path)
    docs = list(read_conll(path))
    lengths = [len(sentence) for doc in docs for sentence in doc.sents]
    entities = sum(len(doc.ents) for doc in docs)
    assert (len(docs), len(lengths), sum(lengths), entities, max(lengths)) == counts
