from scripts.make_sample import DOCUMENTS, LONG_FORMS, write_sample
from tests.support import SAMPLE


def read_names(split):
    """The made-up names of each document."""
    ordinary = {word for form in LONG_FORMS.values() for word in form.replace("|", " ").split()}
    for document in (SAMPLE / f"{split}.conll").read_text().split("-DOCSTART- O\n")[1:]:
        rows = [line.split() for line in document.splitlines() if line]
        yield {word for word, tag in rows if tag != "O"} - ordinary


def test_generator_reproduces_the_committed_files(tmp_path):
    write_sample(tmp_path)
    for split in DOCUMENTS:
        name = f"{split}.conll"
        assert (tmp_path / name).read_text() == (SAMPLE / name).read_text()


def test_no_name_occurs_in_two_documents():
    documents = [names for split in DOCUMENTS for names in read_names(split)]
    assert len(documents) == sum(DOCUMENTS.values())
    assert all(documents)
    assert sum(map(len, documents)) == len(set().union(*documents))
