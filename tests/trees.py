"""Small datasets in each published layout, built from the real SpeakingFaces pair."""

import json
from itertools import count, product

import numpy as np
from helpers import SHARED, encoded
from PIL import Image

SUBJECTS = (1, 2, 3)
_serial = count()


def frame(modality, side=None):
    """The real frame with one corner changed, as validation refuses the same picture twice."""
    image = Image.open(SHARED / f"speakingfaces/frames/pair_{modality}.png").convert("RGB")
    pixels = np.array(image.crop((140, 70, 340, 270)).resize((side, side)) if side else image)
    pixels[0, :4] = np.random.default_rng(next(_serial)).integers(0, 256, (4, 3))
    return encoded(pixels, compress_level=1)


def speaking_faces_subject(subject, session=1, frames=2):
    files, suffix = {}, "_cmd" * (session == 2)
    top = f"sub_{subject}_{'io' if session == 1 else 'ia'}"
    for trial, position, number in product((1, 2), (1, 2), range(1, frames + 1)):
        stem = f"{subject}_{trial}_{session}_{position}_{'1298_' * (session == 2)}{number}"
        files[f"{top}/trial_{trial}/thr_image{suffix}/{stem}_1.png"] = frame("thermal")
        files[f"{top}/trial_{trial}/rgb_image{suffix}/{stem}_2.png"] = b"the unaligned stream is never read"
        files[f"{top}/trial_{trial}/rgb_image{suffix}_aligned/{stem}_3.png"] = frame("visual")
    return files | {f"{top}/trial_1/thr_image/@eaDir/{subject}_1_1_1_9_1.png": b"thumbnail"}


# Model-labelled points on the real pair, for tests only.
FACE = {
    "face": [[175, 95], [305, 245]],
    "chin": [[178, 150]] * 8 + [[238, 243]] + [[303, 150]] * 8,
    "nose_tip": [[228, 183], [233, 185], [238, 186], [243, 185], [248, 183]],
    "left_eye": [[212, 147]] * 6,
    "right_eye": [[266, 145]] * 6,
}


def sf_tl54(release):
    files, lines = {}, {}
    for subject, trial, position in product(SUBJECTS, (1, 2), (1, 2, 3)):
        thermal = f"{subject}_{trial}_2_{position}_1121_28_1"
        # Some real pairs were cut from different moments.
        visual = f"{subject}_{trial}_1_{position}_450_3" if position == 1 else f"{thermal[:-1]}3"
        for folder, stem, modality in (
            ("iron", thermal, "thermal"),
            ("gray", thermal, "thermal"),
            ("rgb", visual, "visual"),
        ):
            base = f"{'sftl/' * (release == 'hub')}{folder}/train"
            files[f"{base}/images/{stem}.png"] = frame(modality)
            if release == "hub":
                lines.setdefault(f"{base}/labels.jsonl", []).append(json.dumps({"image": f"{stem}.png", **FACE}))
            else:
                shapes = [{"label": label, "points": points} for label, points in FACE.items()]
                files[f"{base}/json/{stem}.json"] = json.dumps({"shapes": shapes})
    return files | {name: "\n".join(rows) for name, rows in lines.items()}


def thermal_mask():
    combinations = product(("unmasked", "masked"), ("visual", "thermal"), SUBJECTS, range(4))
    return {f"{mask}_{kind}/{subject}_{index}.png": frame(kind, 128) for mask, kind, subject, index in combinations}


def person_folders():
    files = {f"people/{subject:03}/día {index}.PNG": frame("visual", 128) for subject in SUBJECTS for index in range(4)}
    return files | {
        "people/.DS_Store": b"",
        "__MACOSX/people/001/._a.png": b"",
        "people/cover.png": frame("visual", 64),
    }
