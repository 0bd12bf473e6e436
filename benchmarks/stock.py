"""The baseline: the paper's recipe as an ordinary PyTorch script, with ImageFolder, DataLoader and fp32."""

import torch
from torch import nn
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from torchvision.transforms import PILToTensor


def stock_network(model, classes):
    layers, channels = [], 3
    for filters in {"cnn2": (64, 128), "cnn3": (64, 128, 256)}[model]:
        layers += [nn.Conv2d(channels, filters, 3, padding=1), nn.ReLU()]
        layers += [nn.Conv2d(filters, filters, 3, padding=1), nn.ReLU()]
        layers += [nn.MaxPool2d(2), nn.BatchNorm2d(filters, eps=1e-3, momentum=0.01)]
        channels = filters
    network = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes))
    for layer in network:
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
    return network


class StockScript:
    """With `amp`, the same script with mixed precision and channels-last."""

    def __init__(self, model, classes, device, amp=False):
        torch.manual_seed(0)
        self.device, self.amp = device, amp
        self.layout = torch.channels_last if amp else torch.contiguous_format
        self.network = stock_network(model, classes).to(device, memory_format=self.layout)

    def batches(self, folder, shuffle):
        workers = 8 if self.device == "cuda" else 0
        loader = DataLoader(
            ImageFolder(folder, PILToTensor()), 32, shuffle, num_workers=workers, pin_memory=workers > 0
        )
        for images, labels in loader:
            yield images.to(self.device).float().contiguous(memory_format=self.layout), labels.to(self.device)

    def autocast(self):
        return torch.autocast(self.device, torch.bfloat16, enabled=self.amp)

    def train(self, folder, epochs):
        optimizer = torch.optim.Adam(self.network.parameters(), eps=1e-7)
        for _ in range(epochs):
            for images, labels in self.batches(folder, shuffle=True):
                with self.autocast():
                    loss = nn.functional.cross_entropy(self.network(images), labels)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
        # Without this the two would not reach the same accuracy, and their times could not be compared.
        with self.autocast():
            torch.optim.swa_utils.update_bn(self.batches(folder, shuffle=True), self.network)

    @torch.no_grad()
    def accuracy(self, folder):
        self.network.eval()
        with self.autocast():
            hits = [self.network(images).argmax(1) == labels for images, labels in self.batches(folder, shuffle=False)]
        return torch.cat(hits).float().mean().item()
