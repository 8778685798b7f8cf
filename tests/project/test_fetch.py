import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
import spacy

from scripts.__main__ import main
from scripts.configure import prepare_vectors
from scripts.corpora import CORPORA, GLOVE_FILE, Download
from scripts.fetch import md5
from spacy_nsr import read_conll

# As in WikiGold, the mark follows each document.
ARTICLES = "".join(f"Article{i} I-MISC\nends O\n\n-DOCSTART- O\n\n" for i in range(15)).encode()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder served on loopback, where the open corpora now live."""
    folder = tmp_path / "site"
    folder.mkdir()
    (folder / "wikigold.conll.txt").write_bytes(ARTICLES)
    with zipfile.ZipFile(folder / "conll2002.zip", "w") as archive:
        for name in ["ned.train", "ned.testa", "ned.testb", "esp.train"]:
            archive.writestr(f"conll2002/{name}", f"{name} N O\n")
    with zipfile.ZipFile(folder / "glove.6B.zip", "w") as archive:
        archive.writestr("glove.6B.50d.txt", "the 1\nparis 2\n")
        archive.writestr("glove.6B.100d.txt", "the 1 2\nparis 3 4\n")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def served(name):
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        return Download(url, md5((folder / name).read_bytes()))

    for name, corpus in CORPORA.items():
        if corpus.download:
            download = served(corpus.download.name)
            monkeypatch.setitem(CORPORA, name, replace(corpus, download=download))
    monkeypatch.setattr("scripts.fetch.GLOVE", served("glove.6B.zip"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    yield folder
    server.shutdown()
    server.server_close()


def first_words(path):
    return [doc[0].text for doc in read_conll(path)]


def test_one_file_is_downloaded_and_split_by_document(site):
    main(["fetch", "wikigold"])
    assert first_words("assets/wikigold/dev.conll") == ["Article5", "Article12"]
    assert first_words("assets/wikigold/test.conll") == ["Article6", "Article13"]
    rest = [f"Article{i}" for i in range(15) if i not in (5, 6, 12, 13)]
    assert first_words("assets/wikigold/train.conll") == rest


def test_glove_is_downloaded_once_and_becomes_the_vectors(site):
    main(["fetch", "wikigold", "--vectors=glove"])
    (site / "glove.6B.zip").unlink()
    main(["fetch", "wikigold", "--vectors=glove"])
    assert list(GLOVE_FILE.parent.iterdir()) == [GLOVE_FILE]
    pipeline, _ = prepare_vectors("glove", "en")
    assert spacy.load(pipeline).vocab["paris"].vector.tolist() == [3, 4]


def test_an_archive_is_downloaded_once_and_unpacked(site):
    main(["fetch", "conll02-nl"])
    (site / "conll2002.zip").unlink()
    Path("assets/conll02-nl/ned.testa").unlink()
    main(["fetch", "conll02-nl"])
    assert Path("assets/conll02-nl/ned.testa").read_text() == "ned.testa N O\n"


def test_a_damaged_copy_is_downloaded_again(site):
    main(["fetch", "wikigold"])
    Path("assets/wikigold/wikigold.conll.txt").write_text("damaged")
    main(["fetch", "wikigold"])
    assert Path("assets/wikigold/wikigold.conll.txt").read_bytes() == ARTICLES


@pytest.mark.parametrize("options", [[], ["--source", "site"]])
def test_a_wrong_checksum_fails_and_keeps_nothing(site, options):
    (site / "wikigold.conll.txt").write_bytes(ARTICLES[:-20])
    with pytest.raises(SystemExit, match=f"checksum .*, not {md5(ARTICLES)}"):
        main(["fetch", "wikigold", *options])
    assert not list(Path("assets/wikigold").iterdir())


def test_a_failed_download_names_the_way_out(site):
    (site / "conll2002.zip").unlink()
    with pytest.raises(SystemExit, match=r"404.*--vars\.source"):
        main(["fetch", "conll02-nl"])


def test_a_local_folder_replaces_the_download(site):
    Path("local").mkdir()
    (site / "wikigold.conll.txt").rename("local/wikigold.conll.txt")
    main(["fetch", "wikigold", "--source", "."])
    assert len(first_words("assets/wikigold/train.conll")) == 11


def test_a_licensed_corpus_says_which_files_go_where(site):
    with pytest.raises(SystemExit, match=r"deu\.train, deu\.testa, deu\.testb into .*conll03-de"):
        main(["fetch", "conll03-de"])
    for name in CORPORA["conll03-de"].files:
        (site / name).write_text(name)
    main(["fetch", "conll03-de", "--source", "site"])
    main(["fetch", "conll03-de", "--source", "assets"])
    main(["fetch", "conll03-de"])
    assert Path("assets/conll03-de/deu.testb").read_text() == "deu.testb"


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["wikgold"], "not one of sample, wikigold"),
        (["mine", "--train", "a"], "--vars.dev, --vars.test"),
        (["mine", "--train", "a", "--dev", "b", "--test", "c"], "a does not exist"),
        (["sample", "--train", "a"], "--vars.corpus mine"),
        (["wikigold", "--source", "nowhere"], "no wikigold.conll.txt in nowhere"),
    ],
)
def test_bad_variables(site, arguments, message):
    with pytest.raises(SystemExit, match=message):
        main(["fetch", *arguments])


@pytest.mark.parametrize(
    "name, sizes", [("wikigold", [105, 20, 20]), ("conll02-nl", [287, 74, 119])]
)
def test_the_real_files_match_their_checksums(corpora, tmp_path, monkeypatch, name, sizes):
    source = corpora.resolve()
    monkeypatch.chdir(tmp_path)
    main(["fetch", name, "--source", str(source)])
    assert [len(first_words(Path("assets", name, f))) for f in CORPORA[name].files] == sizes
