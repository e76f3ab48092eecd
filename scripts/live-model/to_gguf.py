"""Converts SmolLM2 (llama) or multilingual MiniLM (bert) from safetensors to 8-bit GGUF.

Usage: to_gguf.py FOLDER OUTPUT. It needs only `gguf` and `numpy`, where llama.cpp's own converter needs PyTorch.
"""

import base64
import json
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
BERT_UNKNOWN_TOKEN = 3


def load(path: Path) -> Json:
    document: Json = json.loads(path.read_bytes())
    return document


def special_tokens(tokenizer: Json) -> set[int]:
    return {token["id"] for token in tokenizer["added_tokens"] if token["special"]}


def describe_llama(writer: gguf.GGUFWriter, config: Json, tokenizer: Json, chat_template: str) -> None:
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    vocabulary = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = special_tokens(tokenizer)
    kinds = [gguf.TokenType.CONTROL if i in special else gguf.TokenType.NORMAL for i in range(len(vocabulary))]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(vocabulary)
    writer.add_token_types(kinds)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat_template)


def describe_bert(writer: gguf.GGUFWriter, config: Json, tokenizer: Json) -> None:
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_token_type_count(config["type_vocab_size"])
    real = tokenizer["model"]["vocab"]
    padding = [[f"[PAD{i}]", -1e4] for i in range(len(real), config["vocab_size"])]
    kinds = [gguf.TokenType.NORMAL] * len(real) + [gguf.TokenType.UNUSED] * len(padding)
    for token in special_tokens(tokenizer):
        kinds[token] = gguf.TokenType.CONTROL
    kinds[BERT_UNKNOWN_TOKEN] = gguf.TokenType.UNKNOWN
    writer.add_tokenizer_model("t5")
    writer.add_tokenizer_pre("default")
    writer.add_token_list([text for text, _ in real + padding])
    writer.add_token_scores([float(score) for _, score in real + padding])
    writer.add_token_types(kinds)
    writer.add_precompiled_charsmap(base64.b64decode(tokenizer["normalizer"]["precompiled_charsmap"]))
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    writer.add_bos_token_id(0)
    writer.add_pad_token_id(1)
    writer.add_eos_token_id(2)
    writer.add_unk_token_id(BERT_UNKNOWN_TOKEN)
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)


def tensors(path: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    file = np.memmap(path, np.uint8, "r")
    data_start = 8 + struct.unpack("<Q", file[:8].tobytes())[0]
    for name, tensor in json.loads(file[8:data_start].tobytes()).items():
        if name == "__metadata__" or "position_ids" in name or name.startswith("pooler."):
            continue
        start, end = tensor["data_offsets"]
        raw = np.array(file[data_start + start : data_start + end])
        # A bfloat16 is the upper half of a float32.
        bits = raw.view(np.uint16).astype(np.uint32) << 16 if tensor["dtype"] == "BF16" else raw.view(np.uint32)
        yield name, bits.view(np.float32).reshape(tensor["shape"])


def add_tensors(writer: gguf.GGUFWriter, architecture: gguf.MODEL_ARCH, config: Json, path: Path) -> None:
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for name, values in tensors(path):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp interleaves the two halves of each head's rotary dimensions.
            heads = config["num_attention_heads" if "q_proj" in name else "num_key_value_heads"]
            values = values.reshape(heads, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        new_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if new_name is None:
            sys.exit(f"unknown tensor {name}")
        if values.ndim == 2 and not new_name.startswith(("position_embd", "token_types")):
            eight_bit = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(new_name, gguf.quants.quantize(values, eight_bit), raw_dtype=eight_bit)
        else:
            writer.add_tensor(new_name, values)


def convert(folder: Path, output: Path) -> None:
    config, tokenizer = load(folder / "config.json"), load(folder / "tokenizer.json")
    is_llama = config["model_type"] == "llama"
    architecture = gguf.MODEL_ARCH.LLAMA if is_llama else gguf.MODEL_ARCH.BERT
    writer = gguf.GGUFWriter(output, gguf.MODEL_ARCH_NAMES[architecture], use_temp_file=True)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    if is_llama:
        describe_llama(writer, config, tokenizer, load(folder / "tokenizer_config.json")["chat_template"])
    else:
        describe_bert(writer, config, tokenizer)
    add_tensors(writer, architecture, config, folder / "model.safetensors")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
