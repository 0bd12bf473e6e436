"""Faces and masks, on real photographs."""

import numpy as np
import pandas as pd
import pytest

from faceparity.faces.dlib_detector import DlibDetector
from faceparity.faces.images import crop_window, cut, decode
from faceparity.faces.masks import LUMA, wear_mask

SIZE = 160


def masked(pixels, pose, modality="visual", seed=0, style="surgical"):
    """The crop without and with a mask, and a function from the photograph's points to the crop's pixels."""
    window = crop_window(pixels, pose.box)
    bare = cut(pixels, window, SIZE)

    def place(x, y):
        return int((y - window.y0) * SIZE / window.side), int((x - window.x0) * SIZE / window.side)

    return bare, wear_mask(bare, pose.within(window, SIZE), modality, style, np.random.default_rng(seed)), place


@pytest.mark.parametrize("style", ["surgical", "cloth", "respirator"])
def test_masks_cover_the_published_nose_and_mouth_points_and_no_pupil(shared, detector, style):
    fits = []
    for seed, view in pd.read_csv(shared / "london/front_points.csv").iterrows():
        pixels = decode((shared / "london" / view["path"]).read_bytes())
        pose = detector.find(pixels)[0].pose
        # On two plain backgrounds, a covered pixel comes out the same and an open one differs as they do.
        (_, dark, place), (_, light, _) = (
            masked(np.full_like(pixels, shade), pose, seed=seed, style=style) for shade in (240, 255)
        )
        showing = (light.astype(int) - dark).mean(axis=-1) / 15
        points = {
            name: showing[place(view[f"{name}_x"], view[f"{name}_y"])]
            for name in ("nose_base", "mouth_left", "mouth_right", "left_pupil", "right_pupil")
        }
        fits.append(all(share > 0.95 if "pupil" in name else share < 0.05 for name, share in points.items()))
    assert np.mean(fits) >= 0.98


def test_the_pose_follows_the_view(shared, detector):
    views = pd.read_csv(shared / "london/manifest.csv").iloc[::23]
    yaws = [detector.find(decode((shared / "london" / path).read_bytes()))[0].pose.yaw for path in views["path"]]
    by_view = pd.Series(yaws, index=views["pose"]).groupby("pose").agg(["min", "max"])
    assert by_view.loc["left_profile", "max"] < -0.7 and by_view.loc["right_profile", "min"] > 0.7
    assert by_view.loc["left_3quarter", "max"] < 0 < by_view.loc["right_3quarter", "min"]
    assert by_view.loc["front"].abs().max() < 0.25


@pytest.fixture(scope="module")
def real_pair(shared):
    visual, thermal = (
        decode((shared / f"speakingfaces/frames/pair_{name}.png").read_bytes()) for name in ("visual", "thermal")
    )
    return thermal, DlibDetector().find(visual)[0].pose


def test_a_thermal_mask_is_cooler_than_skin_in_the_images_own_palette(real_pair):
    bare, worn, _ = masked(*real_pair, "thermal")
    covered = np.abs(worn.astype(int) - bare).sum(axis=-1) > 60
    assert np.percentile(bare @ LUMA, 5) < np.median(worn[covered] @ LUMA) < 0.75 * np.median(bare[covered] @ LUMA)
    palette = np.unique(bare.reshape(-1, 3), axis=0).astype(float)
    distances = np.linalg.norm(worn[covered][::20, None] - palette, axis=-1).min(axis=1)
    assert np.median(distances) < 6


def test_a_grey_thermal_image_gets_a_grey_mask(real_pair):
    thermal, pose = real_pair
    _, worn, _ = masked(np.repeat((thermal @ LUMA).astype(np.uint8)[..., None], 3, axis=2), pose, "thermal")
    assert np.ptp(worn, axis=-1).max() <= 1


def test_breath_varies_with_the_seed_and_a_seed_repeats(real_pair):
    pose = real_pair[1]
    draws = [masked(*real_pair, "thermal", seed) for seed in (0, *range(12))]
    mouths = [worn[place(pose.x, pose.y + 0.25 * pose.scale)] @ LUMA for _, worn, place in draws]
    assert mouths[0] == mouths[1] and np.ptp(mouths) > 25
