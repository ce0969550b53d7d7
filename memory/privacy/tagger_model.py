"""A program that fetches the name tagger and converts it to int8 CTranslate2."""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file, save_file

from gieok.memory.language import bert

# DistilBERT is BERT with fewer layers, no token types, and other names for its weights.
_BERT_NAMES = {
    "distilbert.": "",
    "transformer.": "encoder.",
    "attention.q_lin": "attention.self.query",
    "attention.k_lin": "attention.self.key",
    "attention.v_lin": "attention.self.value",
    "attention.out_lin": "attention.output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}


def convert(name: str, target: Path) -> None:
    files = ["config.json", "model.safetensors", "tokenizer.json"]
    source = Path(snapshot_download(name, revision=bert.REVISIONS[name], allow_patterns=files))
    config = json.loads((source / "config.json").read_bytes())
    weights = {_bert_name(key): value for key, value in load_file(source / "model.safetensors").items()}
    weights["embeddings.token_type_embeddings.weight"] = np.zeros((1, config["dim"]), np.float32)
    config |= {
        "model_type": "bert",
        "hidden_size": config["dim"],
        "num_hidden_layers": config["n_layers"],
        "num_attention_heads": config["n_heads"],
        "layer_norm_eps": 1e-12,
    }
    with TemporaryDirectory(dir=target) as folder:
        save_file(weights, Path(folder, "model.safetensors"))
        Path(folder, "config.json").write_text(json.dumps(config), encoding="utf-8")
        shutil.copyfile(source / "tokenizer.json", Path(folder, "tokenizer.json"))
        bert.convert(folder, target)
    kinds = [config["id2label"][str(index)].rpartition("-")[2] for index in range(len(config["id2label"]))]
    np.savez(target / "head.npz", weight=weights["classifier.weight"], bias=weights["classifier.bias"], kinds=kinds)


def _bert_name(key: str) -> str:
    for old, new in _BERT_NAMES.items():
        key = key.replace(old, new)
    return key


if __name__ == "__main__":
    try:
        convert(sys.argv[1], Path(sys.argv[2]))
    except (Exception, KeyboardInterrupt):  # noqa: BLE001 - the caller words the failure, in place of a traceback
        sys.exit(1)
