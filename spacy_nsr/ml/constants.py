"""The numbers on which the PyTorch modules and the engine must agree."""

CHAR_ROWS = 1021
SHAPE_ROWS = 509
INPUT_SCALE = 0.45  # the standard deviation of each of the LSTM's inputs
EPSILON = 1e-5
# Added to the count of a topic's words, so that a short text says little of its topic.
TOPIC_PRIOR = 30
