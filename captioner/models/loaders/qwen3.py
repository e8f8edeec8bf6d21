"""The Qwen3 aligner and Qwen3-ASR, from a ready export or from safetensors that are converted once."""

import platform
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from captioner.backends.cpu import FULL_RANGE, SAFE_RANGE
from captioner.backends.gpu import Gpu
from captioner.backends.gpu.handover import Handover, HandoverAligner
from captioner.backends.qwen3 import interface, vocabulary
from captioner.backends.qwen3.aligner import Qwen3Aligner
from captioner.backends.qwen3.classifier import Classifier, Network, OnnxNetwork
from captioner.backends.qwen3.generator import Generator
from captioner.backends.qwen3.gpu_network import GpuGenerator, GpuNetwork
from captioner.backends.qwen3.handover import HandoverRecognizer
from captioner.backends.qwen3.mlx_network import MlxNetwork
from captioner.backends.qwen3.recognizer import Qwen3Recognizer
from captioner.backends.silero import Silero
from captioner.core.errors import DeviceError, ModelError, OptionError
from captioner.core.progress import Progress
from captioner.core.protocols import Aligner, ModelRequest
from captioner.models import catalogue, devices, store
from captioner.models.catalogue import Model, Source
from captioner.models.loaders import Loaded

if TYPE_CHECKING:
    from captioner.backends.qwen3.rotation import Kernels

T = TypeVar("T")

_CHECKPOINT_FILES = ["config.json", "model.safetensors", "model-*.safetensors", *vocabulary.FILES]
_BUILDER_VERSION, _GPU_VERSION = 2, 3
_EXPORTED_ALIGNER, _EXPORTED_RECOGNIZER = "aligner-export", "asr-export"
_SAFETENSORS = "safetensors"
_ALIGNER_GRAPHS = (interface.ENCODER, interface.CLASSIFIER)
_RECOGNIZER_GRAPHS = (interface.ENCODER, interface.PREFILL, interface.STEP)
_DATA_ENDINGS = (".data", "_data")
_DEFAULT, _UNQUANTIZED = catalogue.DEFAULT_ALIGNERS["qwen3"], catalogue.BY_NAME["fp32"]


def load(model: Model, request: ModelRequest) -> Loaded:
    if model.family.recognizes:

        def open_recognizer(folder: Path, request: ModelRequest, gpu: Gpu | None) -> Qwen3Recognizer:
            generator = GpuGenerator(folder, gpu, request) if gpu else Generator(folder, request)
            return Qwen3Recognizer(model.name, generator, catalogue.QWEN3_ASR_LANGUAGES)

        on_gpu, on_cpu = _placed(model, request, open_recognizer)
        recognizer = HandoverRecognizer(Handover(model.name, on_gpu, on_cpu)) if on_gpu else on_cpu()
        return Loaded(recognizer, recognizer)
    return Loaded(aligner=_aligner(model, request), has_coarse_times=True)


def _aligner(model: Model, request: ModelRequest) -> Aligner:
    def with_network(folder: Path, network: Network) -> Qwen3Aligner:
        return Qwen3Aligner(Classifier(vocabulary.Vocabulary(folder), network), Silero())

    if request.device == "mlx" or (request.device == "auto" and model == _DEFAULT and _prefers_mlx()):
        folder = _mlx_checkpoint(model, request.progress)
        with store.reading(folder):
            return with_network(folder, MlxNetwork(folder, exact=model.precision == "fp32"))

    def open_aligner(folder: Path, request: ModelRequest, gpu: Gpu | None) -> Qwen3Aligner:
        return with_network(folder, GpuNetwork(folder, gpu, request) if gpu else OnnxNetwork(folder, request))

    on_gpu, on_cpu = _placed(model, request, open_aligner)
    return HandoverAligner(on_gpu, on_cpu) if on_gpu else on_cpu()


def _placed(
    model: Model, request: ModelRequest, open_in: Callable[[Path, ModelRequest, Gpu | None], T]
) -> tuple[T | None, Callable[[], T]]:
    """The model on a GPU if one serves, and a function that opens it on the CPU.

    `open_in` is given the GPU only for graphs that were built for it, and not for an export.
    """
    builds = _Builds(model.source, not model.family.recognizes, model.precision == "fp32", request.progress)

    def opened(folder: Path, device: str, gpu: Gpu | None = None) -> T:
        with store.reading(folder):
            return open_in(folder, replace(request, device=device), gpu)

    def open_on(gpu: Gpu) -> T:
        folder, built_for = builds.for_gpu(gpu)
        return opened(folder, gpu.name, built_for)

    if request.device in ("directml", "coreml"):
        on_gpu: T | None = opened(builds.quantized(on_cpu=False), request.device)
    else:
        on_gpu = devices.open_on_gpu(model, request, open_on, cuda=["cuda"])
    return on_gpu, lambda: opened(builds.quantized(on_cpu=True), "cpu")


def is_aligner(source: Source, progress: Progress) -> bool:
    if store.find(source, _EXPORTED_ALIGNER) or store.find(source, _EXPORTED_RECOGNIZER):
        return bool(store.find(source, _EXPORTED_ALIGNER))
    names = _file_names(source)
    if interface.choose_graph(names, interface.ENCODER):
        return not interface.choose_graph(names, interface.STEP)
    config = store.read_config(source, progress)
    classes = config.get("thinker_config", config).get("classify_num")
    return bool(classes) or "Qwen3ASRForTokenClassification" in config.get("architectures", ())


def _prefers_mlx() -> bool:
    """An ONNX build is used where it alone is on disk, as in a folder that was copied for offline use."""
    can_run = (sys.platform, platform.machine()) == ("darwin", "arm64") and find_spec("mlx_qwen3_asr")
    return bool(can_run and (store.find(_DEFAULT.source, _SAFETENSORS) or not store.builds(_DEFAULT.source)))


def _mlx_checkpoint(model: Model, progress: Progress) -> Path:
    if not find_spec("mlx_qwen3_asr"):
        raise OptionError("--device mlx needs the mlx extra: pip install 'captioner[mlx]'.")
    if model in catalogue.MODELS and model not in (_DEFAULT, _UNQUANTIZED):
        raise OptionError(f"The {model.name} aligner is an ONNX build, which --device mlx cannot run.")
    return store.fetch(model.source, _CHECKPOINT_FILES, _SAFETENSORS, progress)


@dataclass(frozen=True, slots=True)
class _Builds:
    """A model's folder for each kind of device. An export serves them all as it is."""

    source: Source
    is_aligner: bool
    is_exact: bool
    progress: Progress

    def quantized(self, *, on_cpu: bool) -> Path:
        source, recipe = self.source, self._recipe("fp32" if self.is_exact else "8bit-{}")
        convert = self._converter(self._kernels(on_cpu=on_cpu))

        def on_disk(*kinds: object) -> store.Installed | None:
            return next(filter(None, (store.find(source, recipe.format(kind)) for kind in kinds)), None)

        # Any 8-bit build runs on any device, if not at its best, so one that is on disk spares the download.
        if not self.is_exact and on_disk(FULL_RANGE, SAFE_RANGE) and (on_cpu or not on_disk("gpu")):
            return store.converted_to_int8(source, _CHECKPOINT_FILES, recipe, convert, self.progress)
        if ready := on_disk("gpu"):
            return ready.path
        build = store.converted_to_int8 if on_cpu else store.converted
        return self._export() or build(
            source, _CHECKPOINT_FILES, recipe if on_cpu else recipe.format("gpu"), convert, self.progress
        )

    def for_gpu(self, gpu: Gpu) -> tuple[Path, Gpu | None]:
        """The folder, and the kind of graph that is in it. None stands for an export."""
        gpu = replace(gpu, precision="float32") if self.is_exact else gpu
        recipes = self._recipe(gpu.build, _GPU_VERSION), self._recipe("fp32" if self.is_exact else "8bit-{}")
        if ready := store.find(self.source, recipes[0]):
            return ready.path, gpu
        if export := self._export():
            if not gpu.fused_attention:
                raise DeviceError("This GPU gets fused attention wrong, which an export of Qwen3 may use.")
            return export, None
        converters = self._converter(("float", "float"), gpu), self._converter(self._kernels(on_cpu=True))
        return store.converted_for_gpu(
            self.source, _CHECKPOINT_FILES, recipes, converters, self.progress
        ), gpu

    def _export(self) -> Path | None:
        """None if the source has safetensors instead."""
        recipe = _EXPORTED_ALIGNER if self.is_aligner else _EXPORTED_RECOGNIZER
        if ready := store.find(self.source, recipe):
            return ready.path
        names = _file_names(self.source)
        if files := _export_files(names, _ALIGNER_GRAPHS if self.is_aligner else _RECOGNIZER_GRAPHS):
            extras = [*vocabulary.FILES, *([] if self.is_aligner else ["config.json", interface.EMBEDDINGS])]
            return store.fetch(self.source, [*files, *extras], recipe, self.progress)
        if not any(name.endswith(".safetensors") for name in names):
            raise ModelError(_refusal(self.source, names, aligner=self.is_aligner))
        return None

    def _recipe(self, kind: str, version: int = _BUILDER_VERSION) -> str:
        return f"{'aligner' if self.is_aligner else 'asr'}-{kind}-v{version}"

    def _kernels(self, *, on_cpu: bool) -> "Kernels":
        # Only the CPU has the product with a scale for each row.
        return ("float", "float") if self.is_exact else ("int8-rows" if on_cpu else "block8", "block8")

    def _converter(self, kernels: "Kernels", gpu: Gpu | None = None) -> store.Convert:
        def convert(files: Path, target: Path) -> None:
            from captioner.backends.qwen3.convert import convert  # Slow to import, and needed once.

            convert(files, target, aligner=self.is_aligner, kernels=kernels, progress=self.progress, gpu=gpu)

        return convert


def _file_names(source: Source) -> list[str]:
    if folder := source.folder:
        return [file.relative_to(folder).as_posix() for file in (*folder.glob("*"), *folder.glob("onnx/*"))]
    from captioner.models import hub

    return list(hub.list_files(source.location, store.revision_of(source)).sizes)


def _export_files(names: Sequence[str], wanted: Sequence[interface.Interface]) -> list[str]:
    """One precision's graphs and their weights, or nothing if a graph is missing."""
    graphs = [name for graph in wanted if (name := interface.choose_graph(names, graph))]
    if len(graphs) < len(wanted):
        return []
    # Weights are named for their precision, as in encoder.int4.onnx.data and decoder_weights.int4.data.
    data = [name for name in names if name.endswith(_DATA_ENDINGS) and "/" not in name]
    precisions = set(map(_precision, graphs))
    return graphs + ([name for name in data if _precision(name) in precisions] or data)


def _precision(name: str) -> tuple[str, ...]:
    return tuple(part for part in name.split(".")[1:] if part not in ("onnx", "data", "onnx_data"))


def _refusal(source: Source, names: Sequence[str], *, aligner: bool) -> str:
    graphs = sorted(name for name in names if name.endswith(".onnx"))
    found = f"It has {', '.join(graphs)}" if graphs else "It has neither"
    if graphs and source.folder:
        from captioner.backends.qwen3.convert import input_names

        if inputs := input_names(source.folder / graphs[0]):
            found += f", and {graphs[0]} takes {', '.join(inputs)}"
    stems = ", ".join(f"{graph.stem}.onnx" for graph in (_ALIGNER_GRAPHS if aligner else _RECOGNIZER_GRAPHS))
    kind = "aligner" if aligner else "recogniser"
    return f"{source.location} is not a Qwen3 {kind}, which has {stems} or safetensors. {found}."
