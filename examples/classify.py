"""Classify a photograph with a pretrained ResNet-18, every layer through cuDNN calls."""

from __future__ import annotations

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from PIL import Image, ImageOps, UnidentifiedImageError
from resnet import Layers, ResNet18, Tensor
from safetensors.numpy import load_file
from tqdm import tqdm

import zdnn
from zdnn import diagnosis

MODEL = "timm/resnet18.a1_in1k"
# The model's own repository does not name ImageNet's classes.
CLASS_NAMES = "microsoft/resnet-50"

# The preprocessing of the model's evaluation.
SHORT_SIDE, CROP = 235, 224
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


class DemoError(Exception):
    pass


def download(repository: str, name: str) -> str:
    """The path of a file from Hugging Face. Only the first run needs the network."""
    cached = try_to_load_from_cache(repository, name)
    if isinstance(cached, str):
        return cached
    print(f"Downloading {name} of {repository} from Hugging Face", file=sys.stderr)
    try:
        return hf_hub_download(repository, name, tqdm_class=tqdm)  # Shows progress in a log too.
    except Exception as error:  # The hub passes on the errors of whichever HTTP library it uses.
        raise DemoError(f"cannot download {name} of {repository}: {error}") from None


def as_rgb(image: Image.Image) -> Image.Image:
    """The image as a viewer shows it: upright, in 8 bits, and on white where it is transparent."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these deep grey modes to 255.
        grey = np.nan_to_num(np.asarray(image, np.float64))
        white = next((level for level in (1, 255, 65535) if grey.max() <= level), grey.max())
        image = Image.fromarray(np.rint(grey.clip(0) * 255 / white).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def open_image(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            return as_rgb(image)
    except UnidentifiedImageError:
        raise DemoError(f"{path} is not an image in a format that Pillow reads") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise DemoError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def preprocess(image: Image.Image) -> Tensor:
    """A batch of one: resized, cropped to the centre and normalised."""
    # Resizing the whole of a very long strip would exhaust memory.
    excess = [max(side - 8 * min(image.size), 0) // 2 for side in image.size]
    image = image.crop((excess[0], excess[1], image.width - excess[0], image.height - excess[1]))
    width, height = (side * SHORT_SIDE // min(image.size) for side in image.size)
    left, top = round((width - CROP) / 2), round((height - CROP) / 2)
    crop = image.resize((width, height), Image.Resampling.BICUBIC).crop((left, top, left + CROP, top + CROP))
    pixels = (np.asarray(crop, np.float32) / 255 - MEAN) / DEVIATION
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)


def timed(network: ResNet18, batch: Tensor) -> tuple[Tensor, float]:
    start = time.perf_counter()
    return network(batch), (time.perf_counter() - start) * 1000


def describe_engine() -> str:
    """The line that `zdnn doctor` prints. zdnn names its engine only when it first creates a handle."""
    return next((finding.text for finding in diagnosis.findings() if finding.subject == "Engine"), "unknown")


def classify(path: Path, logits_path: Path | None) -> None:
    batch = preprocess(open_image(path))
    engine = describe_engine()
    layers = Layers()
    network = ResNet18(layers, load_file(download(MODEL, "model.safetensors")))
    names = json.loads(Path(download(CLASS_NAMES, "config.json")).read_bytes())["id2label"]

    _, first_time = timed(network, batch)
    logits, second_time = timed(network, batch)
    probabilities = layers.softmax(logits).ravel()

    print(f"{path.name}, by {MODEL}:")
    for index in np.argsort(-probabilities)[:5]:
        print(f"  {probabilities[index]:6.1%}  {names[str(index)]}")
    print(f"Engine: {engine}")
    print(f"Time: {second_time:.0f} ms ({first_time:.0f} ms for the first pass, which compiles the kernels)")
    if logits_path:
        np.savetxt(logits_path, logits.ravel(), "%.6f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, default=Path(__file__).with_name("cat.png"))
    parser.add_argument("--logits", type=Path, metavar="FILE", help="write the 1000 logits here, one a line")
    options = parser.parse_args()
    try:
        classify(options.image.expanduser(), options.logits)
    except (DemoError, zdnn.CudnnError, OSError) as error:
        sys.exit(f"classify: {error}")


if __name__ == "__main__":
    main()
