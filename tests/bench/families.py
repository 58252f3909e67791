"""Models of other families and sizes than those that the targets name, for wall.py.

They are built with the helpers of WORKLOADS, and join its table.
"""

import timm
import torch
import transformers
from cases import DEV, case, ids, on
from models import Loss, decoder, decoding, image_loss, images, language_loss, size


def language_training(family, batch, length, **changes):
    tokens = ids(200, size(batch, 2), size(length, 16))
    return Loss(decoder(family, 2, **changes), language_loss), (tokens,), {"train": True}


def image_training(name, batch, **changes):
    model = timm.create_model(name, **changes).to(memory_format=torch.channels_last)
    pixels = images(batch).contiguous(memory_format=torch.channels_last)
    return Loss(model, image_loss), (pixels, ids(1000, len(pixels))), {"train": True}


@case
def qwen3_train():
    return language_training("Qwen3", 6, 1000)


@case
def mistral_train():
    """Its window is shorter than its sequences."""
    return language_training("Mistral", 2, 2048, sliding_window=size(512, 8))


@case
def convnext_train():
    return image_training("convnext_tiny", 64, depths=(1, 1, 2, 1))


@case
def regnet_train():
    return image_training("regnetx_004", 128)


@case
def distilbert_serve():
    model = on(transformers.DistilBertModel(transformers.DistilBertConfig(n_layers=size(6, 1)))).eval()
    tokens = ids(30000, size(32, 2), size(200, 16))
    mask = (torch.arange(tokens.shape[1], device=DEV) < tokens.shape[1] - 9).long().repeat(len(tokens), 1)
    return (lambda x, keep: model(input_ids=x, attention_mask=keep).last_hidden_state), (tokens, mask), {}


@case
def qwen2_decode_4():
    return decoding(decoder("Qwen2", 8), 4)


@case
def llama_decode_16():
    return decoding(decoder("Llama", 8), 16)
