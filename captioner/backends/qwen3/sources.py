"""Where the Qwen3 models come from: a ready export, or safetensors that are converted once."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from captioner.backends import store
from captioner.backends.cpu import FULL_RANGE, SAFE_RANGE
from captioner.backends.qwen3 import interface, vocabulary
from captioner.backends.sessions import providers
from captioner.core.errors import ModelError
from captioner.core.progress import Progress
from captioner.core.protocols import ModelRequest

if TYPE_CHECKING:
    from captioner.backends.qwen3.decoder_graphs import Kernels

_LICENCE = "apache-2.0"
OFFICIAL_ALIGNER = store.Source(
    "Qwen/Qwen3-ForcedAligner-0.6B", "c7cbfc2048c462b0d63a45797104fc9db3ad62b7", _LICENCE
)
ALIGNERS = {
    "4bit": store.Source(
        "jinhwan000/qwen3-aligner-0.6b-onnx",
        licence=_LICENCE,
        checksums={
            "vocab.json": "ca10d7e9fb3ed18575dd1e277a2579c16d108e32f27439684afa0e10b1440910",
            "merges.txt": "8831e4f1a044471340f7c0a83d7bd71306a5b867e95fd870f74d0c5308a904d5",
        },
    ),
    "8bit": OFFICIAL_ALIGNER,
    "fp32": OFFICIAL_ALIGNER,
}
ALIGNER_IDS = {source.location for source in ALIGNERS.values()}
RECOGNIZERS = {
    "qwen3-0.6b": store.Source(
        "andrewleech/qwen3-asr-0.6b-onnx", "4fc24a1402e74db89c4d2ef256875e71680128c4", _LICENCE
    ),
    "qwen3-1.7b": store.Source(
        "andrewleech/qwen3-asr-1.7b-onnx", "df916193ac67e59347769891a21e10d81d12acdd", _LICENCE
    ),
}
CHECKPOINT_FILES = ["config.json", "model.safetensors", "model-*.safetensors", *vocabulary.FILES]

_BUILDER_VERSION = 1
_EXPORTED_ALIGNER, _EXPORTED_RECOGNIZER = "aligner-export", "asr-export"
_ALIGNER_GRAPHS = (interface.ENCODER, interface.CLASSIFIER)
_RECOGNIZER_GRAPHS = (interface.ENCODER, interface.PREFILL, interface.STEP)
_DATA_ENDINGS = (".data", "_data")


def aligner_source(model: str | None) -> store.Source:
    name = model or "4bit"
    return ALIGNERS.get(name.lower()) or _published(name)


def aligner_folder(request: ModelRequest) -> Path:
    exact = (request.model or "").lower() == "fp32"
    return _prepare(aligner_source(request.model), request, aligner=True, exact=exact)


def recognizer_folder(name: str, request: ModelRequest) -> Path:
    return _prepare(RECOGNIZERS.get(name) or _published(name), request, aligner=False, exact=False)


def is_aligner(location: str, progress: Progress) -> bool:
    """Whether a Qwen3 model is an aligner. Recognisers state the same model type."""
    source = _published(location)
    if location in ALIGNER_IDS or store.find(source, _EXPORTED_ALIGNER):
        return True
    if source in RECOGNIZERS.values() or store.find(source, _EXPORTED_RECOGNIZER):
        return False
    names = _file_names(source)
    if interface.choose_graph(names, interface.ENCODER):
        return not interface.choose_graph(names, interface.STEP)
    config = store.read_config(source, progress)
    classes = config.get("thinker_config", config).get("classify_num")
    return bool(classes) or "Qwen3ASRForTokenClassification" in config.get("architectures", ())


def _published(location: str) -> store.Source:
    """A model named by its hub id shares the files of its short name."""
    known = (*ALIGNERS.values(), *RECOGNIZERS.values())
    return next((source for source in known if source.location == location), store.Source(location))


def _prepare(source: store.Source, request: ModelRequest, *, aligner: bool, exact: bool) -> Path:
    on_cpu = len(providers(request.device)) == 1  # A missing provider shows before any download.
    # Only the CPU has the product with a scale for each row.
    kernels: Kernels = ("float", "float") if exact else ("int8-rows" if on_cpu else "block8", "block8")
    recipe = f"{'aligner' if aligner else 'asr'}-{'fp32' if exact else '8bit-{}'}-v{_BUILDER_VERSION}"
    exported = _EXPORTED_ALIGNER if aligner else _EXPORTED_RECOGNIZER

    def convert(files: Path, target: Path) -> None:
        from captioner.backends.qwen3.convert import convert  # Slow to import, and needed once.

        convert(files, target, aligner=aligner, kernels=kernels, progress=request.progress)

    def on_disk(*kinds: object) -> store.Installed | None:
        return next(filter(None, (store.find(source, recipe.format(kind)) for kind in kinds)), None)

    # Any 8-bit build runs on any device, if not at its best, so one that is on disk spares the download.
    if not exact and on_disk(FULL_RANGE, SAFE_RANGE) and (on_cpu or not on_disk("gpu")):
        return store.converted_to_int8(source, CHECKPOINT_FILES, recipe, convert, request.progress)
    if ready := on_disk("gpu") or store.find(source, exported):
        return ready.path
    names = _file_names(source)
    if files := _export_files(names, _ALIGNER_GRAPHS if aligner else _RECOGNIZER_GRAPHS):
        extras = [*vocabulary.FILES, *([] if aligner else ["config.json", interface.EMBEDDINGS])]
        return store.fetch(source, [*files, *extras], exported, request.progress)
    if not any(name.endswith(".safetensors") for name in names):
        raise ModelError(_refusal(source, names, aligner=aligner))
    build = store.converted_to_int8 if on_cpu else store.converted
    return build(
        source, CHECKPOINT_FILES, recipe if on_cpu else recipe.format("gpu"), convert, request.progress
    )


def _file_names(source: store.Source) -> list[str]:
    if folder := source.folder:
        return [file.relative_to(folder).as_posix() for file in (*folder.glob("*"), *folder.glob("onnx/*"))]
    from captioner.backends import hub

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


def _refusal(source: store.Source, names: Sequence[str], *, aligner: bool) -> str:
    graphs = sorted(name for name in names if name.endswith(".onnx"))
    found = f"It has {', '.join(graphs)}" if graphs else "It has neither"
    if graphs and source.folder:
        from captioner.backends.qwen3.convert import input_names

        if inputs := input_names(source.folder / graphs[0]):
            found += f", and {graphs[0]} takes {', '.join(inputs)}"
    stems = ", ".join(f"{graph.stem}.onnx" for graph in (_ALIGNER_GRAPHS if aligner else _RECOGNIZER_GRAPHS))
    kind = "aligner" if aligner else "recogniser"
    return f"{source.location} is not a Qwen3 {kind}, which has {stems} or safetensors. {found}."
