"""Writes the benchmark's inputs, with random weights: an archive of each model, and its program as JSON.

Usage: make_inputs.py FOLDER. Needs PyTorch, torchvision and transformers, and 600 MB.
"""

import sys
import zipfile
from pathlib import Path

import torch
import torchvision
import transformers


class Field(torch.nn.Module):
    def __init__(self, model, name):
        super().__init__()
        self.model, self.name = model, name

    def forward(self, ids):
        return getattr(self.model(input_ids=ids), self.name)


def programs():
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=512,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=32,
        num_attention_heads=4,
        num_key_value_heads=2,
        use_cache=False,
    )
    llama = torch.export.export(
        Field(transformers.LlamaForCausalLM(config), "logits").eval(),
        (torch.randint(512, (1, 16)),),
        dynamic_shapes=({1: torch.export.Dim("seq", min=2, max=1024)},),
    )
    yield "llama", llama
    yield "llama_core", llama.run_decompositions()
    yield "resnet50", torch.export.export(torchvision.models.resnet50().eval(), (torch.randn(1, 3, 224, 224),))
    bert = Field(transformers.BertModel(transformers.BertConfig()), "last_hidden_state").eval()
    yield "bert", torch.export.export(bert, (torch.randint(512, (1, 128)),))


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, program in programs():
        torch.export.save(program, folder / f"{name}.pt2")
        with zipfile.ZipFile(folder / f"{name}.pt2") as archive:
            text = archive.read(f"{name}/models/model.json").decode()
        # With relative paths in stack traces, the text is the same wherever the packages are installed.
        for prefix in (Path(torch.__file__).parents[1], Path(__file__).resolve().parent):
            text = text.replace(f"{prefix}/", "")
        (folder / f"{name}.json").write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
