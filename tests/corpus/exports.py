"""Writers of each tool's export, which know nothing of the readers.

A document is a list of sentences, each `(words, [(start, end, label), ...])` in tokens. A writer
takes documents and gives the contents of files by their names.
"""

import csv
import io
import json
import re

from tests.corpus.forms import encode_tags


def with_offsets(document):
    """A document's text, and its entities in characters."""
    text, spans = "", []
    for words, entities in document:
        text += " " * bool(text)
        for start, end, label in entities:
            first = len(text) + sum(len(word) + 1 for word in words[:start])
            spans.append((first, first + len(" ".join(words[start:end])), label))
        text += " ".join(words)
    return text, spans


def units(text):
    return len(text.encode("utf-16-le")) // 2


def json_lines(records):
    return {"in.jsonl": "".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records)}


def json_file(value, indent=None):
    return {"in.json": json.dumps(value, indent=indent)}


def regions(text, spans):
    return [{"start": a, "end": b, "text": text[a:b], "labels": [c]} for a, b, c in spans[::-1]]


def label_studio(documents):
    tasks = []
    for text, spans in map(with_offsets, documents):
        results = [{"type": "labels", "to_name": "text", "value": v} for v in regions(text, spans)]
        results.append({"type": "choices", "to_name": "text", "value": {"choices": ["x"]}})
        tasks.append({"annotations": [{"result": results}], "data": {"by": "Al", "text": text}})
    return json_file(tasks)


def label_studio_min(documents):
    records = [
        {"text": text, "annotation_id": 1} | ({"names": regions(text, spans)} if spans else {})
        for text, spans in map(with_offsets, documents)
    ]
    return json_file(records, indent=2)


def doccano_utf16(documents):
    return json_lines(
        {"data": text, "label": [[units(text[:a]), units(text[:b]), c] for a, b, c in spans]}
        for text, spans in map(with_offsets, documents)
    )


def prodigy_binary(documents):
    """Round by round, so that the answers to one text lie apart."""
    texts = list(map(with_offsets, documents))
    return json_lines(
        {"text": text, "_input_hash": number, "_is_binary": True, "answer": "accept"}
        | {"spans": [dict(zip(["start", "end", "label"], s, strict=True)) for s in spans[i:][:1]]}
        for i in range(1 + max(len(spans) for _, spans in texts))
        for number, (text, spans) in enumerate(texts)
    )


def pairs(documents):
    return [[text, {"entities": spans}] for text, spans in map(with_offsets, documents)]


def spacy_classic(documents):
    return json_file(pairs(documents))


def ner_annotator(documents):
    return json_file({"classes": ["X"], "annotations": [None, *pairs(documents)]}, indent=1)


def brat(documents):
    files = {"annotation.conf": "[entities]\n"}
    for number, (text, spans) in enumerate(map(with_offsets, documents), 9):
        rows = [f"T{i}\t{c} {a} {b}\t{text[a:b]}\n" for i, (a, b, c) in enumerate(spans)]
        files |= {f"{number}.txt": text, f"{number}.ann": "".join(rows) + "R1\tIs Arg1:T0\t\n"}
    return files


def pubtator(documents):
    lines = []
    for number, document in enumerate(documents):
        text, spans = with_offsets(document)
        title = " ".join(document[0][0])
        lines += [
            f"{number}|t|{title}",
            *[f"{number}|a|{text[len(title) + 1 :]}"] * (text != title),
        ]
        lines += [f"{number}\t{a}\t{b}\t{text[a:b]}\t{c}\t-" for a, b, c in spans]
        lines += [f"{number}\tCID\tD1\tD2", ""]
    return {"in.txt": "\n".join(lines)}


def tagged(documents, scheme="iob2"):
    return [(w, encode_tags(len(w), entities, scheme)) for d in documents for w, entities in d]


def hugging_face(documents):
    return json_lines(
        {"tags": ["NN"] * len(w), "words": w, "labels": t} for w, t in tagged(documents)
    )


def sentence_rows(documents):
    file = io.StringIO()
    rows = [(" ".join(tags), " ".join(words)) for words, tags in tagged(documents)]
    csv.writer(file).writerows([("labels", "text"), *rows])
    return {"in.csv": file.getvalue()}


def spacy_v2(documents):
    def sentence(words, tags):
        return {"tokens": [{"orth": w, "ner": t} for w, t in zip(words, tags, strict=True)]}

    paragraphs = [{"sentences": [sentence(*s) for s in tagged([d], "bilou")]} for d in documents]
    return json_file([{"id": 0, "paragraphs": paragraphs}], indent=1)


def ontonotes(documents):
    lines = []
    for document in documents:
        lines.append("#begin document (a); part 000")
        for words, entities in document:
            cells = ["*"] * len(words)
            for start, end, label in entities:
                cells[start] = f"({label}*" if end - start > 1 else f"({label}"
                cells[end - 1] += ")"
            roles = "(V*) " * (len(words) % 3)
            rows = enumerate(zip(words, cells, strict=True))
            lines += [f"a 0 {i}  {w} NN (NP*) - - - - {c} {roles}(1)" for i, (w, c) in rows] + [""]
        lines.append("#end document")
    return {"in.gold_conll": "\n".join(lines)}


def webanno(documents):
    def escape(text):
        return re.sub(r"([\\\[\]|_;*]|->)", r"\\\1", text)

    files = {}
    for number, document in enumerate(documents):
        lines = ["#FORMAT=WebAnno TSV 3.3", "#T_SP=de.tudarmstadt.ukp.POS|coarse|PosValue"]
        lines, offset = [*lines, "#T_SP=webanno.custom.Names|kind", ""], 0
        for i, (words, entities) in enumerate(document, 1):
            lines += ["", f"#Text={escape(' '.join(words))}"]
            cells = ["_"] * len(words)
            for start, end, label in entities:
                mark = escape(label) + f"[{100 * i + start}]" * (end - start > 1)
                cells[start:end] = [mark] * (end - start)
            for j, (word, cell) in enumerate(zip(words, cells, strict=True), 1):
                extent = f"{offset}-{offset + units(word)}"
                lines.append(f"{i}-{j}\t{extent}\t{escape(word)}\t*\tNN\t{cell}\t")
                offset += units(word) + 1
        files[f"{number}.tsv"] = "\n".join(lines)
    return files


def conllu(documents):
    lines = []
    for document in documents:
        lines.append("# newdoc")
        for words, tags in tagged([document]):
            rows = enumerate(zip(words, tags, strict=True), 1)
            lines += [f"{i}\t{w}\t{w.title()}\tX\t_\t_\t0\tdep\t_\tNE={t}" for i, (w, t) in rows]
            lines.append("")
    return {"in.conllu": "\n".join(lines)}


WITH_OFFSETS = [label_studio, label_studio_min, doccano_utf16, prodigy_binary, spacy_classic]
WITH_OFFSETS += [ner_annotator, brat, pubtator]
WITH_SENTENCES = [spacy_v2, ontonotes, webanno, conllu]
BY_SENTENCE = [hugging_face, sentence_rows]
ALL = WITH_OFFSETS + WITH_SENTENCES + BY_SENTENCE
