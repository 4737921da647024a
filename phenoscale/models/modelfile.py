"""Model files: safetensors, with one JSON description in the header. Loading one runs no code."""

import hashlib
import json
import struct
from dataclasses import dataclass
from importlib import resources
from typing import Any

import numpy as np
import pydantic
import safetensors.numpy

from phenoscale.files import access
from phenoscale.files.text import read_limited
from phenoscale.files.urls import canonical
from phenoscale.schema.errors import UsageError

FORMAT = 1
SHIPPED = resources.files("phenoscale.models") / "weights"
LARGEST_MB = 1024


class Description(pydantic.BaseModel, frozen=True):
    """What a model file says about itself."""

    format: int = FORMAT
    task: str
    network: str = "unet"
    architecture: dict[str, Any]
    classes: list[str]
    um_per_px: float | None = None  # the working scale; None if it takes images as they come
    card: dict[str, Any] = {}


@dataclass(frozen=True)
class ModelFile:
    """The bytes of a model file, and their description."""

    content: bytes
    description: Description

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def weights(self) -> dict[str, np.ndarray]:
        return safetensors.numpy.load(self.content)

    @classmethod
    def pack(cls, weights: dict[str, np.ndarray], description: Description) -> "ModelFile":
        header = {"phenoscale": description.model_dump_json()}
        return cls(safetensors.numpy.save(weights, header), description)

    @classmethod
    def parse(cls, content: bytes, name: str) -> "ModelFile":
        try:
            safetensors.deserialize(content)
            (length,) = struct.unpack_from(
                "<Q", content
            )  # the library reads no metadata from bytes
            fields = json.loads(json.loads(content[8 : 8 + length])["__metadata__"]["phenoscale"])
            if fields["format"] > FORMAT:
                raise UsageError(
                    f"{name} has model format {fields['format']}, but this release reads up to "
                    f"{FORMAT}. Upgrade phenoscale."
                )
            return cls(content, Description.model_validate(fields))
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
            raise UsageError(
                f"{name} is not a phenoscale model. Give a file that `phenoscale train` wrote."
            ) from error


def shipped_models() -> list[str]:
    return sorted(path.name.removesuffix(".safetensors") for path in SHIPPED.iterdir())


def find_model(name: str, task: str) -> ModelFile:
    """Read a shipped model by its name, or a user's by its path or URL."""
    shipped = shipped_models()
    if name in shipped:
        content = (SHIPPED / f"{name}.safetensors").read_bytes()
    else:
        if not access.info(canonical(name)):
            raise UsageError(
                f"{name}: no such model file. The shipped models are: {', '.join(shipped)}."
            )
        content = read_limited(canonical(name), LARGEST_MB)
    model = ModelFile.parse(content, name)
    if model.description.task != task:
        raise UsageError(f"{name} is a model for {model.description.task}, not for {task}.")
    return model
