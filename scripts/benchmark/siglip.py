"""SigLIP in PyTorch, as the peer: python -m benchmark.siglip WEIGHTS PHOTO... prints the median seconds for one."""

import sys
import time
from statistics import median

import torch
from PIL import Image
from safetensors.torch import load_file
from transformers import SiglipConfig, SiglipModel

whole, times = SiglipModel(SiglipConfig()).eval(), []
whole.load_state_dict(load_file(sys.argv[1]))
model = whole.vision_model
for path in sys.argv[2:]:
    start = time.perf_counter()
    square = Image.open(path).convert("RGB").resize((224, 224), Image.Resampling.BICUBIC)
    pixels = torch.frombuffer(bytearray(square.tobytes()), dtype=torch.uint8).reshape(1, 224, 224, 3)
    with torch.inference_mode():
        model(pixel_values=pixels.permute(0, 3, 1, 2) / 127.5 - 1)
    times.append(time.perf_counter() - start)
print(median(times))
