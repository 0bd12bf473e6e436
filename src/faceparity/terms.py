"""Names and defaults that several layers share."""

from typing import Literal

DeviceName = Literal["auto", "cuda", "mps", "cpu"]
UNKNOWN = "unknown"  # the group of subjects without a label
# Why an image is lost
NO_FACE, UNREADABLE, COPY = "no face found", "unreadable", "copy of another picture"
MISFILED = "filed under two subjects or trials"
ATTRIBUTES = ("age", "gender", "ethnicity")
AGE_EDGES = (25, 31, 36)
AGE_RANGE = (0, 110)
TOLERANCE = 0.05
TARGET_FMR = 0.001
TARGET_FPIR = 0.01
MIN_SUBJECTS = 5  # in a group that is tested
MIN_EXPECTED_ERRORS = 3  # the rule of three: fewer trials cannot tell a rate from zero
