"""Plain PyTorch modules.

They take the dropout rate as an argument and have no train or eval mode, so threads can share
them.
"""
