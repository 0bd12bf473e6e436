"""Save training after each epoch, so that it resumes with exactly the result of an undisturbed run."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from faceparity.files import replacing
from faceparity.recognizers.trained.networks import save_tensors

History = list[list[float]]  # loss and accuracy for each epoch


def save_checkpoint(path: Path, model: nn.Module, optimizer: torch.optim.Optimizer, history: History) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    with replacing(path) as draft:
        save_tensors(tensors | {"history": torch.tensor(history, dtype=torch.float64)}, draft)


def restore_checkpoint(path: Path, model: nn.Module, optimizer: torch.optim.Optimizer) -> History:
    tensors = load_file(path)
    model.load_state_dict({name: tensors[f"model/{name}"] for name in model.state_dict()})
    saved = optimizer.state_dict()
    for index, parameter in enumerate(optimizer.param_groups[0]["params"]):
        if f"optimizer/{index}/step" in tensors:
            # Fused Adam pairs elements by their place in memory, so its state needs the parameter's layout.
            moments = {
                name: torch.empty_like(parameter).copy_(tensors[f"optimizer/{index}/{name}"])
                for name in ("exp_avg", "exp_avg_sq")
            }
            saved["state"][index] = {"step": tensors[f"optimizer/{index}/step"].clone(), **moments}
    optimizer.load_state_dict(saved)
    return tensors["history"].tolist()
