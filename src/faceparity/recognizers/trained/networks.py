"""The paper's two networks and the pretrained one. Each takes a batch of NCHW pixels from 0 to 255."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional

from faceparity.recognizers.trained.backbones import load_backbone
from faceparity.recognizers.trained.device import BATCH_PIXELS

FILTERS = {"cnn2": (64, 128), "cnn3": (64, 128, 256)}
STRONG_SIZE = 112
COSINE_SCALE = 24.0
COSINE_MARGIN = 0.2
HEAD_NORM = 0.05  # Short vectors turn quickly under Adam's fixed step.


@dataclass(frozen=True)
class Architecture:
    model: str
    classes: int
    backbone: str = ""  # a timm name, for `strong`
    size: int = STRONG_SIZE  # what `strong` scales its input to


class Network(nn.Module):
    head: nn.Module
    margin = 0.0  # taken off the true class's logit in training

    def features(self, pixels: Tensor) -> Tensor:
        raise NotImplementedError

    def start_from(self, batches: Iterable[tuple[Tensor, Tensor]]) -> None:
        """A chance to set first weights from batches of images and labels."""

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and pooled features, both in fp32."""
        features = self.features(pixels).float()
        with torch.autocast(features.device.type, enabled=False):
            return self.head(features), features


class Block(nn.Module):
    """Convolution, ReLU, convolution, ReLU, max-pool, batch norm, with Keras' defaults."""

    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, filters, 3, padding=1)
        self.second = nn.Conv2d(filters, filters, 3, padding=1)
        self.norm = nn.BatchNorm2d(filters, eps=1e-3, momentum=0.01)

    def forward(self, batch: Tensor) -> Tensor:
        # Only batch norm needs the whole batch, so a CPU convolves as many images as its cache holds.
        fit = max(1, 2 * BATCH_PIXELS["cpu"] // batch[0, 0].numel())
        if batch.is_cpu and len(batch) > fit:
            return self.norm(torch.cat([self.convolve(part) for part in batch.split(fit)]))
        return self.norm(self.convolve(batch) if batch.is_cpu else self.convolve_with_late_bias(batch))

    def convolve(self, batch: Tensor) -> Tensor:
        # ReLU and max commute, and after pooling ReLU has a quarter of the work.
        return functional.max_pool2d(self.second(self.first(batch).relu_()), 2).relu()

    def convolve_with_late_bias(self, batch: Tensor) -> Tensor:
        """The same. A GPU adds a bias in a pass of its own, which after pooling is a quarter as long."""
        summed = functional.conv2d(self.first(batch).relu_(), self.second.weight, padding=1)
        assert self.second.bias is not None
        return (functional.max_pool2d(summed, 2) + self.second.bias.to(summed.dtype).view(-1, 1, 1)).relu_()


class PaperNetwork(Network):
    def __init__(self, filters: tuple[int, ...], classes: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*map(Block, (3, *filters), filters))
        self.head = nn.Linear(filters[-1], classes)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def features(self, pixels: Tensor) -> Tensor:
        return self.blocks(pixels).mean((2, 3), dtype=torch.float32)


class CosineHead(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.01 * torch.randn(classes, features))

    def forward(self, features: Tensor) -> Tensor:
        return COSINE_SCALE * functional.normalize(features) @ functional.normalize(self.weight).T


class StrongNetwork(Network):
    """A timm backbone under a cosine head, trained with an additive margin."""

    margin = COSINE_SCALE * COSINE_MARGIN
    head: CosineHead
    mean: Tensor
    std: Tensor

    def __init__(self, architecture: Architecture, pretrained: bool) -> None:
        super().__init__()
        self.backbone, self.size, width = load_backbone(architecture.backbone, architecture.size, pretrained)
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(self.backbone.pretrained_cfg[name]).view(1, 3, 1, 1))
        # Centring the features spreads them over the sphere; after a ReLU they all point one way.
        self.neck = nn.BatchNorm1d(width, affine=False)
        self.head = CosineHead(width, architecture.classes)

    def features(self, pixels: Tensor) -> Tensor:
        if pixels.shape[-1] != self.size:
            pixels = functional.interpolate(pixels, self.size, mode="bilinear", antialias=True)
        return self.neck(self.backbone((pixels - self.mean) / self.std).float())

    @torch.no_grad()
    def start_from(self, batches: Iterable[tuple[Tensor, Tensor]]) -> None:
        """Point each class at its images' mean, so that early steps do not spoil the pretrained features."""
        sums = sum(
            functional.one_hot(labels, len(self.head.weight)).float().T @ self.features(pixels)
            for pixels, labels in batches
        )
        self.head.weight.copy_(HEAD_NORM * functional.normalize(torch.as_tensor(sums).float()))


def build_network(architecture: Architecture, seed: int = 0, pretrained: bool = True) -> Network:
    torch.manual_seed(seed)
    if architecture.model == "strong":
        return StrongNetwork(architecture, pretrained)
    return PaperNetwork(FILTERS[architecture.model], architecture.classes)


def backbone_name(network: Network) -> str:
    """The name that rebuilds a backbone without the folder that it was read from."""
    return network.backbone.pretrained_cfg["architecture"] if isinstance(network, StrongNetwork) else ""


def save_tensors(tensors: dict[str, Tensor], path: Path) -> None:
    # Written by Python, so that a full disk is an OSError like any other.
    path.write_bytes(save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}))


def load_network(architecture: Architecture, weights: Path) -> Network:
    network = build_network(architecture, pretrained=False)
    network.load_state_dict(load_file(weights))
    return network
