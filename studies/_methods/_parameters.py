"""The parameters of a search that are no settings of a network."""

SWITCHES = ("feedback", "integrate", "delay")  # each is 0 or 1
WEIGHT = "input_weight_"  # followed by the input's number, from 1
