"""The values of a rosette's `classes` layer, and two more that only training labels hold."""

BACKGROUND, GREEN, SENESCENT, ANTHOCYANIN = 0, 1, 2, 3
STATE_NAMES = ("background", "green", "senescent", "anthocyanin")
STATE_COLOURS = ((0, 0, 0), (31, 158, 137), (253, 231, 37), (72, 40, 120))
"""ARADEEPOPSIS's colours, which are safe for colour-blind readers."""

ANY_STATE = 4
"""Plant tissue whose state the label does not give."""

UNLABELLED = 255
"""A pixel that training and scoring pass over."""
