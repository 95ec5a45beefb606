"""Whole networks under the backend, beside eager PyTorch."""

import pytest
import torch
from support.compiling import agrees
from torch import nn

pytestmark = [pytest.mark.host, pytest.mark.unsanitized]


def convolutional():
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)),
        *(nn.Conv2d(8, 8, 3, 1, 1, groups=4), nn.GroupNorm(2, 8), nn.SiLU(), nn.AvgPool2d(2)),
        *(nn.ConvTranspose2d(8, 4, 3, 2), nn.BatchNorm2d(4, track_running_stats=False)),
        *(nn.Upsample(scale_factor=2), nn.Dropout2d(0.2), nn.AdaptiveAvgPool2d(2), nn.Flatten()),
    )


@pytest.mark.parametrize(
    ("trains", "layout"), [(True, torch.contiguous_format), (False, torch.channels_last)]
)
def test_a_convolutional_network(trains, layout):
    model = convolutional().train(trains).to(memory_format=layout)
    names = agrees(model, torch.randn(4, 3, 12, 12).to(memory_format=layout), tolerance=1e-3)
    assert {"convolution_backward", "native_batch_norm_backward"} <= names
    assert {"native_group_norm_backward", "max_pool2d_with_indices_backward"} <= names


def test_a_transformer_with_any_length():
    class Decoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.embedding = nn.Embedding(11, 16, padding_idx=0)
            self.block = nn.TransformerEncoderLayer(16, 2, 24, 0.0, "gelu", batch_first=True)

        def forward(self, words):
            hidden = self.block(self.embedding(words), src_key_padding_mask=words == 0)
            logits = hidden @ self.embedding.weight.T
            return nn.functional.cross_entropy(logits.flatten(0, 1), words.roll(1, 1).flatten())

    names = agrees(Decoder(), torch.randint(11, (3, 7)), dynamic=True)
    assert "_scaled_dot_product_flash_attention_for_cpu_backward" in names
    assert "native_layer_norm_backward" in names


@pytest.mark.parametrize("width", [8, 7])
def test_a_spectral_layer_under_checkpointing(width):
    def layer(x, weight):
        spectrum = torch.fft.rfft2(x, norm="ortho")
        mixed = torch.zeros_like(spectrum)
        mixed[..., :3, :] = torch.einsum("bixy,iox->boxy", spectrum[..., :3, :], weight)
        return torch.fft.irfft2(mixed, s=x.shape[-2:]).tanh()

    def network(x, weight):
        return torch.utils.checkpoint.checkpoint(layer, x, weight, use_reentrant=False) + x

    weight = torch.randn(2, 2, 3, dtype=torch.complex64, requires_grad=True)
    agrees(network, torch.randn(3, 2, 6, width, requires_grad=True), weight)
