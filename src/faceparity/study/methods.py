"""The version of each stage's method. Raise one with any change to what it computes, and studies compute it again."""

PREPARE = 2
TRAIN = 1
EMBED = 1  # for pretrained recipes
EVALUATE = 3
REPORT = 3
