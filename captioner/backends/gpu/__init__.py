"""What every model family needs to run on a GPU."""

from dataclasses import dataclass, replace
from typing import Literal

from captioner.core.protocols import ModelRequest

Precision = Literal["float16", "float32"]


@dataclass(frozen=True, slots=True)
class Gpu:
    """A device, and the kind of graph that it computes rightly."""

    name: str
    precision: Precision
    fused_attention: bool

    @property
    def build(self) -> str:
        """Names that kind of graph."""
        return f"{self.precision}-{'fused' if self.fused_attention else 'plain'}"

    @property
    def most_clips(self) -> int:
        """In one pass of an encoder. The driver of a display is reset if a call takes over 2 s."""
        return 4 if self.name == "webgpu" else 16

    def request(self, request: ModelRequest) -> ModelRequest:
        return replace(request, device=self.name)
