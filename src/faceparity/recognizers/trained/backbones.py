"""Pretrained timm backbones, by name or from a folder."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from faceparity.errors import InputError

ADVICE = "Give a timm name while online, or a folder with a timm model's config.json and model.safetensors."


class Backbone(NamedTuple):
    module: Any
    size: int  # of the images that it takes
    width: int  # of its features


def load_backbone(name: str, size: int, pretrained: bool) -> Backbone:
    """It takes `size` pixels where it can, and else the size that it was built for."""
    import timm  # Takes seconds, and the paper's networks do without it.

    is_folder = pretrained and Path(name).is_dir()
    try:
        architecture = _architecture_in(Path(name)) if is_folder else name.rpartition("/")[2]
        options = _size_options(architecture, size)
        create = partial(timm.create_model, f"local-dir:{name}" if is_folder else name, pretrained, num_classes=0)
        module = _from_cache_first(partial(create, **options))
        if module.pretrained_cfg.get("fixed_input_size") and not options:
            size = module.pretrained_cfg["input_size"][-1]
        with torch.no_grad():
            (width,) = module.eval()(torch.zeros(1, 3, size, size)).shape[1:]
        if is_folder:  # A stored model is rebuilt from the name alone.
            with torch.random.fork_rng(devices=[]):
                timm.create_model(architecture, num_classes=0, **options).load_state_dict(module.state_dict())
    except (RuntimeError, OSError, ValueError, KeyError, TypeError, AssertionError) as error:
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"The backbone '{name}' cannot be loaded ({reason}). {ADVICE}") from None
    return Backbone(module.train(), size, width)


def _from_cache_first(create: Callable[[], Any]) -> Any:
    """timm would ask the hub for a newer file at every load."""
    from huggingface_hub import constants

    was_offline, randomness = constants.HF_HUB_OFFLINE, torch.get_rng_state()
    try:
        constants.HF_HUB_OFFLINE = True
        return create()
    except OSError:
        torch.set_rng_state(randomness)  # so that a first use trains as every later one does
    finally:
        constants.HF_HUB_OFFLINE = was_offline
    return create()


def _architecture_in(folder: Path) -> str:
    config = json.loads((folder / "config.json").read_bytes())
    if "architecture" not in config:
        raise ValueError("it is not in timm's format; DINOv2 is there too, as vit_small_patch14_dinov2")
    return config["architecture"]


def _size_options(architecture: str, size: int) -> dict[str, Any]:
    """Transformers are built for one input size unless asked otherwise."""
    if architecture.startswith(("vit_", "deit")) and "relpos" not in architecture:
        return {"dynamic_img_size": True, "dynamic_img_pad": True}
    return {"img_size": size} if architecture.startswith("swin_") else {}
