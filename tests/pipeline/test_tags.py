from itertools import product

import numpy as np
from seqeval.metrics.sequence_labeling import get_entities

from spacy_nsr.pipeline.tags import TagScheme

LABELS = ["A", "B"]
SCHEME = TagScheme(LABELS)
NAMES, read_spans, repair = SCHEME.names, SCHEME.read_spans, SCHEME.repair
STARTS = np.array([True, False, False, False])
SEQUENCES = [np.array(tags) for tags in product(range(len(NAMES)), repeat=4)]


def test_any_sequence_is_read_as_seqeval_reads_it():
    for tags in SEQUENCES:
        found = [(LABELS[k], i, j) for i, j, k in zip(*read_spans(tags, STARTS), strict=True)]
        assert found == get_entities([NAMES[tag] for tag in tags])


def test_the_mask_allows_exactly_the_sequences_that_need_no_repair():
    first, last, transition = SCHEME.masks(is_typed=False)
    for tags in SEQUENCES:
        score = first[tags[0]] + transition[tags[:-1], tags[1:]].sum() + last[tags[-1]]
        assert (score == 0) == np.array_equal(repair(tags, STARTS), tags)


def test_no_entity_crosses_a_sentence_start():
    tags = repair(np.array([1, 2, 2, 3]), np.array([True, False, False, True]))
    assert [NAMES[tag] for tag in tags] == ["B-A", "I-A", "E-A", "S-A"]
