import errno
import json
import os
import re
import stat
from unittest import mock

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import DocBin
from typer.testing import CliRunner

import spacy_nsr
from spacy_nsr import Redactor
from spacy_nsr.cli import app
from spacy_nsr.text.tokenizer import make_tokenizer

NAMES = "Ilse Varnhagen", "Varnhagen", "Ilse", "Minh Tran", "Zoë Müller", "Tran"
SECRETS = [*NAMES, "poak77@example.org", "212-555-0147", "14 Quarrel Lane"]
OTHERS = [*" \n\t.,-[]_1ßﬁ\u0301\u200b山😀", "[PERSON_1]", "PERSON_2", "[TEXT_1]", " met ", "\r\n"]
LETTER = "Ilse Varnhagen met Minh Tran. Varnhagen wrote to poak77@example.org; Tran did not."
HIDDEN = "[PERSON_1] met [PERSON_2]. [PERSON_1] wrote to [EMAIL_1]; [PERSON_2] did not."


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank(
        "xx", config={"nlp": {"tokenizer": {"@tokenizers": "spacy_nsr.Tokenizer.v1"}}}
    )
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PERSON", "pattern": n} for n in NAMES])
    return nlp


@pytest.fixture(scope="module")
def model(nlp, tmp_path_factory):
    nlp.to_disk(path := tmp_path_factory.mktemp("model"))
    return path


def run(*arguments, status=0, **options):
    result = CliRunner().invoke(app, list(map(str, arguments)), **options)
    assert result.exit_code == status, result.output
    return result


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


texts = st.lists(st.sampled_from([f" {secret} " for secret in SECRETS] + OTHERS), max_size=12).map(
    "".join
)


def assert_hides(redacted):
    words = {word for secret in SECRETS for word in re.findall(r"\w{4,}", secret)}
    assert not [word for word in words if word.lower() in redacted.lower()]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(texts, min_size=1, max_size=4))
def test_any_strings_come_back_exactly_and_show_no_hidden_word(nlp, originals):
    redactor = Redactor(nlp)
    redacted = list(map(redactor.redact, originals))
    assert list(map(redactor.restore, redacted)) == originals
    assert_hides(" ".join(redacted))


@pytest.mark.parametrize("suffix", ["jsonl", "spacy"])
@settings(max_examples=4, derandomize=True, deadline=None)
@given(st.lists(texts, min_size=15, max_size=15))
def test_any_file_comes_back_exactly_and_shows_no_hidden_word(
    model, tmp_path_factory, suffix, originals
):
    folder = tmp_path_factory.mktemp("files")
    records = [{"n": n, "by": "Ilse", "text": text} for n, text in enumerate(originals)]
    hidden, key = folder / f"hidden.{suffix}", folder / "key"
    source = write(folder / "in.jsonl", records)
    run("annotate", model, source, hidden, "--redact", "--key", key, "--keep-fields", "n")
    run("restore", hidden, folder / "back.jsonl", "--key", key)
    assert [{k: record[k] for k in records[0]} for record in read(folder / "back.jsonl")] == records
    if suffix == "jsonl":
        assert_hides(json.dumps(read(hidden), ensure_ascii=False))


def test_a_reply_gets_the_names_and_a_later_text_the_same_pseudonyms(nlp):
    redactor = Redactor(nlp)
    assert redactor.redact(LETTER) == HIDDEN
    assert redactor.redact("Tran thanks Zoë Müller.") == "[PERSON_2] thanks [PERSON_3]."
    reply = r"Ask PERSON_2, \[PERSON\_1\] or [person_3]'s friend, not [PERSON_4] or [PERSON_12]."
    assert redactor.restore(reply) == (
        "Ask Minh Tran, Ilse Varnhagen or Zoë Müller's friend, not [PERSON_4] or [PERSON_12]."
    )


def ruled(*patterns):
    nlp = spacy.blank("xx")
    nlp.tokenizer = make_tokenizer(nlp)
    keys = "label", "pattern", "id"
    nlp.add_pipe("entity_ruler").add_patterns([dict(zip(keys, p, strict=False)) for p in patterns])
    return nlp


def test_a_name_that_was_hidden_stays_hidden_where_the_pipeline_misses_it(nlp):
    redactor = Redactor(nlp)
    redactor.redact("Zoë Müller, your username is qbix. Write to help@example.org.")
    later = "the muller account of qbix, as in cv_zoe.pdf, for example"
    hidden = "the [PERSON_1] account of [USER_1], as in [PERSON_2], for example"
    assert redactor.redact(later) == hidden
    assert redactor.restore("[PERSON_1] sent [PERSON_2]") == "Zoë Müller sent cv_zoe.pdf"


@pytest.mark.parametrize(
    ("conversation", "numbers"),
    [
        (["Ana Lee", "Lee", "Mr Lee", "Mrs Lee", "Mr Lee"], [1, 1, 2, 1, 2]),
        (["Lee", "Ana Lee", "Lee", "Bo Lee"], [1, 1, 1, 2]),
        (["Ana Lee", "Bo Lee", "Lee", "Lee", "Bo"], [1, 2, 3, 3, 2]),
        (["Mr Lee", "Mrs Lee"], [1, 2]),
        (["Acme Holdings Ltd", "Acme"], [1, 1]),
    ],
)
def test_later_texts_follow_the_rules_of_aliases(conversation, numbers):
    people = [("PERSON", name) for name in ("Ana Lee", "Bo Lee", "Lee", "Bo")]
    redactor = Redactor(ruled(*people, ("ORG", "Acme Holdings Ltd"), ("ORG", "Acme")))
    texts = [redactor.redact(f"{name} {'!' * n}") for n, name in enumerate(conversation)]
    assert [int(re.search(r"\d", text)[0]) for text in texts] == numbers


@pytest.mark.parametrize(
    "text",
    [
        "jo.lee@example.org or jo_lee@example.org",
        "https://a.example.org/3xAbQ or https://a.example.org/3XaBq",
        "212-555-0147 (formerly 212-555-0199)",
        "$20 or €20",
        "[PERSON_1] or PERSON_1",
        "Ana Lee sent ana_lee_cv.pdf",
        "Tom Anderson owes Tom Andersen",
        "Bo Lind met B. Lind",
    ],
)
def test_things_that_differ_get_pseudonyms_by_which_a_reply_tells_them_apart(text):
    people = [("PERSON", name) for name in ("Ana Lee", "Tom Anderson", "Tom Andersen")]
    staff = ("PERSON", "Bo Lind", "7"), ("PERSON", "B. Lind", "8")
    redactor = Redactor(ruled(*people, *staff, ("MONEY", "$20"), ("MONEY", "€20")))
    redacted = redactor.redact(text)
    assert len(set(re.findall(r"\[[A-Z]+_\d\]", redacted))) == 2
    assert redactor.restore(f"So: {redacted}") == f"So: {text}"


def test_a_reply_keeps_the_marks_around_a_pseudonym(nlp):
    redactor = Redactor(nlp)
    redactor.redact("Ilse")
    assert (
        redactor.restore(r"C:\[PERSON_1]\x _PERSON_1_ A_PERSON_1") == r"C:\Ilse\x _Ilse_ A_PERSON_1"
    )


def test_what_looked_like_a_pseudonym_does_not_become_a_name_in_a_reply(nlp):
    redactor = Redactor(nlp)
    redacted = redactor.redact("Ilse wrote [PERSON_1].")
    assert redactor.restore(f"So: {redacted}") == "So: Ilse wrote [PERSON_1]."


@pytest.fixture
def redact(model, tmp_path):
    def annotate(name, *flags, texts=(LETTER,), **options):
        source = write(tmp_path / "in.jsonl", [{"text": text} for text in texts])
        output, key = tmp_path / f"{name}.jsonl", tmp_path / f"{name}.key"
        run("annotate", model, source, output, "--redact", "--key", key, *flags, **options)
        return output, key

    return annotate


def test_the_key_is_the_owners_alone_and_is_not_replaced_unasked(redact, tmp_path):
    output, key = redact("a", "--n-process", "2")
    assert read(output)[0]["text"] == HIDDEN
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    before = key.read_bytes()
    output.unlink()
    redact("a", status=1)
    assert key.read_bytes() == before and not output.exists()
    key.chmod(0o644)
    redact("a", "--force")
    assert stat.S_IMODE(key.stat().st_mode) == 0o600


def test_there_is_no_output_before_its_key(redact, model, tmp_path, monkeypatch):
    order, replace = [], os.replace
    monkeypatch.setattr(os, "replace", lambda old, new: order.append(new) or replace(old, new))
    output, key = redact("a")
    assert list(map(str, order)) == [str(key), str(output)]
    lines = f"{json.dumps({'text': LETTER})}\n" * 200 + "{broken\n"
    flags = "--redact", "--key", tmp_path / "b.key", "--input-format", "jsonl"
    assert not run("annotate", model, "-", "-", *flags, input=lines, status=1).stdout


def test_another_runs_key_is_refused_though_its_texts_look_the_same(redact, tmp_path):
    (ours, _), (theirs, key) = redact("a", texts=["Hi Ilse"]), redact("b", texts=["Hi Tran"])
    assert read(ours)[0]["text"] == read(theirs)[0]["text"]
    (edited := tmp_path / "edited.key").write_bytes(key.read_bytes().replace(b'"text"', b"null"))
    for wrong, message in (key, "is not the key"), (theirs, "is no key"), (edited, "no field"):
        assert (
            message
            in run("restore", ours, tmp_path / "back.jsonl", "--key", wrong, status=1).stderr
        )
    assert not (tmp_path / "back.jsonl").exists()


def test_records_may_be_reordered_or_edited(redact, tmp_path):
    output, key = redact("a", texts=["Hi Ilse", "Hi Tran", LETTER])
    first, second, third = read(output)
    edited = write(tmp_path / "edited.jsonl", [third | {"text": "Tell [PERSON_2]."}, second, first])
    lines = run("restore", edited, "-", "--key", key).stdout.splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["Tell Minh Tran.", "Hi Tran", "Hi Ilse"]
    bare = write(tmp_path / "bare.jsonl", [{"text": HIDDEN}])
    assert "has no field" in run("restore", bare, "-", "--key", key, status=1).stderr


@pytest.mark.parametrize("suffix", ["jsonl", "spacy"])
def test_the_key_knows_which_field_was_the_text(model, tmp_path, suffix):
    record = {"body": LETTER, "text": "a note"}
    source, hidden = write(tmp_path / "in.jsonl", [record]), tmp_path / f"hidden.{suffix}"
    flags = "--redact", "--text-key", "body", "--keep-fields", "text", "--key", tmp_path / "key"
    run("annotate", model, source, hidden, *flags)
    restored = json.loads(run("restore", hidden, "-", "--key", tmp_path / "key").stdout)
    assert {name: restored[name] for name in record} == record


def test_an_output_that_cannot_be_finished_leaves_the_old_key(redact, model, tmp_path, monkeypatch):
    _, key = redact("a")
    before = key.read_bytes()
    monkeypatch.setattr(DocBin, "to_bytes", mock.Mock(side_effect=OSError(errno.ENOSPC, "Full")))
    flags = "--redact", "--key", key, "--force"
    run("annotate", model, tmp_path / "in.jsonl", tmp_path / "a.spacy", *flags, status=1)
    assert key.read_bytes() == before


@pytest.mark.parametrize(
    ("output", "flags", "message"),
    [
        ("out.jsonl", ["--key", "k"], "Add --redact"),
        ("out.conll", ["--redact", "--key", "k"], "cannot be restored"),
        ("out.jsonl", ["--redact", "--key", "out.jsonl"], "The key is the output"),
        ("out.jsonl", ["--redact", "--key", "in.txt", "--force"], "among the input"),
        ("out.jsonl", ["--redact", "--key", "-"], "is no file"),
        (
            "out.jsonl",
            ["--redact", "--key", "k", "--keep-fields", "redaction"],
            "field 'redaction'",
        ),
        ("out.conll", ["--aliases"], "no place for the ids"),
    ],
)
def test_keys_that_cannot_be_written(model, tmp_path, monkeypatch, output, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text(LETTER)
    assert message in run("annotate", model, "in.txt", output, *flags, status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.txt"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("To Flat 2, 14 Quarrel Lane, Upton, ZE4 9QX by post", "To [ADDRESS_1] by post"),
        ("At 870 N. Alder Ave, Suite 4, Tarn, OR 97001.", "At [ADDRESS_1]."),
        ("Lindenstraße 12\n10969 Berlin\n\nHallo", "[ADDRESS_1]\n\nHallo"),
        ("au 5 rue de la Paix, 75002 Paris merci", "au [ADDRESS_1] merci"),
        ("i live at 3 quarrel road ok", "i live at [ADDRESS_1] ok"),
        ("ask @qbix; qbix knows", "ask @[USER_1]; [USER_1] knows"),
        ("user=qbix in /home/wvx/a", "user=[USER_1] in /home/[USER_2]/a"),
        ("Failed password for qbix from", "Failed password for [USER_1] from"),
        ("my username is qbix", "my username is [USER_1]"),
        ("[10:02] q_x: hi", "[10:02] [USER_1]: hi"),
        ("3 ways down the road; the login page; a user can; sha256", None),
    ],
)
def test_street_addresses_and_user_names_are_hidden_by_their_form(nlp, text, expected):
    assert Redactor(nlp).redact(text) == (expected or text)


def test_the_ready_made_model_hides_more_than_its_best_tags_and_stays_as_it_was():
    ready = spacy_nsr.load("en_nsr")
    redactor = Redactor(ready, ["PERSON"])
    words = "drew", "pat", "bea", "sunny", "mal", "reed", "dot", "kit", "wren", "ash"
    forms = "left it with {} at the desk", "{} is away", "thanks {}"
    texts = [form.format(word) for form in forms for word in words]
    tagged = {text for text in texts if any(e.label_ == "PERSON" for e in ready(text).ents)}
    assert tagged < {text for text in texts if "[PERSON" in redactor.redact(text)}
    assert not ready(texts[0]).spans
