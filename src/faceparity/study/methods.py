"""The version of each stage's method. Raise one with any change to what it computes, and studies compute it again."""

PREPARE = 3
TRAIN = 2
EMBED = 2  # for pretrained recipes
EVALUATE = 3
REPORT = 3
