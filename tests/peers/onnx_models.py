"""`prim run` against ONNX Runtime on three real models.

python tests/peers/onnx_models.py [--prim build/bin/prim] [--threads N]
"""

from __future__ import annotations

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime


@dataclass
class Subject:
    """An ONNX file and inputs for it, with the PyTorch module that it was exported from, if any."""

    file: Path
    inputs: dict[str, Any]
    module: Any = None


def minilm(folder: Path) -> Subject:
    from huggingface_hub import hf_hub_download

    file = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    ids = np.random.default_rng(0).integers(1000, 30000, (2, 64))
    mask = np.ones_like(ids)
    mask[1, 40:] = 0
    return Subject(
        Path(file), {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    )


def exported(file: Path, model: Any, name: str, example: Any, dynamic: dict[int, str]) -> Subject:
    """Batch norms are left unfolded, so that each parameter keeps its name and has a gradient."""
    import torch

    module = model.eval()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            (example,),
            file,
            dynamo=False,
            opset_version=17,
            do_constant_folding=False,
            input_names=[name],
            output_names=["logits"],
            dynamic_axes={name: dynamic, "logits": dynamic},
        )
    return Subject(file, {name: example.numpy()}, module)


def unsettled(model: Any) -> Any:
    """The exporter merges equal tensors, such as the biases of a new model, so each is moved a little."""
    import torch

    with torch.no_grad():
        for tensor in model.state_dict().values():
            if tensor.is_floating_point() and tensor.dim() == 1:
                tensor += 0.1 * torch.rand_like(tensor)
    return model


def resnet18(folder: Path) -> Subject:
    import torch
    from transformers import ResNetConfig, ResNetForImageClassification

    torch.manual_seed(0)
    config = ResNetConfig(
        layer_type="basic", depths=[2, 2, 2, 2], hidden_sizes=[64, 128, 256, 512], num_labels=1000
    )
    model = unsettled(ResNetForImageClassification(config))
    model.register_forward_hook(lambda module, inputs, output: output.logits)
    return exported(folder / "resnet18.onnx", model, "image", torch.randn(1, 3, 224, 224), {0: "batch"})


def decoder(folder: Path) -> Subject:
    import torch
    from torch import nn

    vocabulary, context, width, heads = 2000, 256, 256, 4

    class Block(nn.Module):
        causal: Any

        def __init__(self) -> None:
            super().__init__()
            self.norm, self.qkv, self.out = (
                nn.LayerNorm(width),
                nn.Linear(width, 3 * width),
                nn.Linear(width, width),
            )
            self.mlp = nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
            )
            self.register_buffer("causal", torch.ones(context, context).tril().bool())

        def forward(self, x: Any) -> Any:
            batch, length, _ = x.shape
            q, k, v = (
                part.view(batch, length, heads, -1).transpose(1, 2)
                for part in self.qkv(self.norm(x)).split(width, 2)
            )
            scores = q @ k.transpose(2, 3) * (width // heads) ** -0.5
            weights = scores.masked_fill(~self.causal[:length, :length], -torch.inf).softmax(-1)
            x = x + self.out((weights @ v).transpose(1, 2).reshape(batch, length, width))
            return x + self.mlp(x)

    class Decoder(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.tokens, self.positions = nn.Embedding(vocabulary, width), nn.Embedding(context, width)
            self.body = nn.Sequential(
                *(Block() for _ in range(4)), nn.LayerNorm(width), nn.Linear(width, vocabulary)
            )

        def forward(self, ids: Any) -> Any:
            return self.body(self.tokens(ids) + self.positions(torch.arange(ids.shape[1])))

    torch.manual_seed(0)
    ids = torch.randint(vocabulary, (2, 64))
    return exported(folder / "decoder.onnx", unsettled(Decoder()), "ids", ids, {0: "batch", 1: "length"})


MODELS = {"all-MiniLM-L6-v2": minilm, "ResNet-18": resnet18, "decoder": decoder}


def input_options(inputs: dict[str, Any], folder: Path) -> list[str]:
    options = []
    for k, (name, value) in enumerate(inputs.items()):
        np.save(folder / f"input{k}.npy", value)
        options += ["--input", f"{name}={folder / f'input{k}.npy'}"]
    return options


def prim_times(prim: Path, subject: Subject, folder: Path, threads: int, repeat: int) -> tuple[float, float]:
    """Milliseconds to load the model and run it once, and the median of further runs."""
    command = [
        str(prim),
        "run",
        str(subject.file),
        *input_options(subject.inputs, folder),
        "-o",
        str(folder / "out"),
    ]
    text = subprocess.check_output([*command, "--threads", str(threads), "--repeat", str(repeat)], text=True)
    loading, first, median, _ = map(float, re.findall(r"([\d.]+) ms", text))
    return loading + first, median


def runtime_times(subject: Subject, threads: int, repeat: int) -> tuple[float, float]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    marks = [time.perf_counter()]
    session = onnxruntime.InferenceSession(subject.file, options)
    for _ in range(1 + repeat):
        session.run(None, subject.inputs)
        marks.append(time.perf_counter())
    times = 1000 * np.diff(marks)
    return float(times[0]), float(statistics.median(times[1:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prim", type=Path, default=Path("build/bin/prim"))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeat", type=int, default=15)
    arguments = parser.parse_args()
    print("| Model | Load and first run, ms | ONNX Runtime | Ratio | Later runs, ms | ONNX Runtime | Ratio |")
    print("| --- |" + " --- |" * 6)
    with tempfile.TemporaryDirectory() as name:
        for title, make in MODELS.items():
            subject, settings = make(Path(name)), (arguments.threads, arguments.repeat)
            # They take turns, and each keeps its best: a process's first touch of memory varies widely.
            rounds = [
                (
                    prim_times(arguments.prim, subject, Path(name), *settings),
                    runtime_times(subject, *settings),
                )
                for _ in range(5)
            ]
            figures = zip(*np.min(rounds, axis=0), strict=True)
            print(f"| {title} |", *(f"{a:.1f} | {b:.1f} | {a / b:.2f} |" for a, b in figures))


if __name__ == "__main__":
    main()
