"""Small graphs with the exports' files and interfaces, whose answers are known.

They hear only whether it is loud. The aligner gives slot n the time of the nth change between quiet and loud,
and the recogniser says a word for each loud stretch. So on separate words, both are right.
"""

import json

import numpy as np
from onnx import TensorProto

from captioner.backends.graph import Graph
from captioner.backends.qwen3.vocabulary import ASR_TEXT, TIMESTAMP, TURN_END, Vocabulary
from tests.backends.qwen3.checkpoints import WORDS, write_vocabulary

WIDTH = 8
ROWS = 151_936
PAST_THE_END = 4999


def write_aligner(folder, fault=lambda op, classes, slots: classes, classes=5000, offset_name="audio_offset"):
    """`fault` changes the classes. `slots` gives each token's slot number."""
    write_encoder(folder)
    write_vocabulary(folder)
    with Graph(folder / "decoder_init.int4.onnx") as graph:
        op = graph.op
        tokens, _, changes = _read_prompt(graph, offset_name)
        is_slot = op("Cast", op("Equal", tokens, [TIMESTAMP]), to=TensorProto.INT64)
        slots = op("CumSum", is_slot, np.int64(1), exclusive=1)
        times = op("Concat", op("Div", op("Add", changes, [4]), [8]), [PAST_THE_END], axis=0)
        found = op("Gather", times, op("Min", slots, op("Shape", changes)))
        found = op("Mul", fault(op, found, slots), is_slot)  # Any other row would give time 0.
        graph.output("logits", _certain(op, found, classes), shape=[1, "tokens", classes])
    return folder


def saturating(seconds):
    return lambda op, classes, slots: op("Min", classes, [round(seconds / 0.08)])


def all_zero(op, classes, slots):
    return op("Mul", classes, [0])


def out_of_range(first, last):
    def fault(op, classes, slots):
        chosen = op("And", op("GreaterOrEqual", slots, [first]), op("LessOrEqual", slots, [last]))
        return op("Where", chosen, op("Add", slots, [900]), classes)

    return fault


def knowing(spans):
    """Gives these times to these words, counted from the first sound."""
    edges = [round((ms - spans[0].start_ms) / 80) for span in spans for ms in (span.start_ms, span.end_ms)]

    def fault(op, classes, slots):
        first = op("Gather", op("Reshape", classes, [-1]), [0])
        return op("Add", first, op("Gather", edges, op("Min", slots, [len(edges) - 1])))

    return fault


def write_encoder(folder, tokens_short=0):
    """Each token holds the loudness of its eight frames."""
    folder.mkdir(parents=True, exist_ok=True)
    with Graph(folder / "encoder.int4.onnx") as graph:
        op = graph.op
        mel = graph.input("mel", np.float32, [1, 128, "frames"])
        frames = op("Shape", mel, start=2)
        level = op("Reshape", op("ReduceMax", mel, [1]), [-1])
        missing = op("Mod", op("Neg", frames), [100])
        chunks = op("Reshape", op("Pad", level, op("Concat", [0], missing, axis=0)), [-1, 100])
        features = op("Reshape", op("Pad", chunks, [0, 0, 0, 4]), [1, -1, WIDTH])
        whole, rest = op("Mul", op("Div", frames, [100]), [13]), op("Mod", frames, [100])
        count = op("Add", whole, op("Div", op("Add", rest, [7 - 8 * tokens_short]), [8]))
        graph.output("audio_features", op("Slice", features, [0], count, [1]), shape=[1, "audio", WIDTH])
    return folder


def write_recognizer(folder, language="English", *, endless=False):
    """Its cache holds how many words are left, and whether it was given a context, which it then echoes."""
    write_encoder(folder)
    write_vocabulary(folder)
    vocabulary = Vocabulary(folder)
    name, nothing, echo, *words = (
        vocabulary.encode(f" {word}")[0] for word in (language, "None", "Zanzibar", *WORDS)
    )
    shape = [1, 1, 1, "past", 2]

    def answer(graph, token, cache):
        graph.output("logits", _certain(graph.op, graph.op("Reshape", token, [1, 1]), ROWS))
        graph.output("present_keys", cache)
        graph.output("present_values", cache)

    with Graph(folder / "decoder_init.int4.onnx") as graph:
        op = graph.op
        tokens, offset, changes = _read_prompt(graph)
        count = op("Div", op("Shape", changes), [2])
        context = op("Sub", offset, [vocabulary.transcription_prompt(1).index(151676)])
        row = op("Cast", op("Concat", count, context, axis=0), to=TensorProto.FLOAT)
        cache = op("Expand", row, op("Concat", [1, 1, 1], op("Shape", tokens, start=1), [2], axis=0))
        answer(graph, op("Where", op("Equal", count, [0]), [nothing], [name]), cache)
    with Graph(folder / "decoder_step.int4.onnx") as graph:
        op = graph.op
        said = op("Slice", graph.input("input_embeds", np.float32, [1, 1, WIDTH]), [0], [2], [2])
        graph.input("position_ids", np.int64, [1, 1])
        past, _ = (graph.input(f"past_{part}", np.float32, shape) for part in ("keys", "values"))
        row = op("Sub", op("Gather", past, [-1], axis=3), said)
        left, context = graph.ops(
            "Split", 2, op("Cast", op("Reshape", row, [2]), to=TensorProto.INT64), num_outputs=2
        )
        word = op("Gather", words[:1] if endless else words, op("Mod", left, [1 if endless else len(words)]))
        word = op("Where", op("Greater", context, [0]), [echo], word)
        token = word if endless else op("Where", op("Greater", left, [0]), word, [TURN_END])
        answer(graph, token, op("Concat", past, row, axis=3))
    table = np.zeros((ROWS, WIDTH), np.float16)
    table[[echo, *words], 0] = 1
    assert not table[ASR_TEXT].any()
    table.tofile(folder / "embed_tokens.bin")
    config = {"model_type": "qwen3_asr", "decoder": {"hidden_size": WIDTH}, "embed_tokens_dtype": "float16"}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def _read_prompt(graph, offset_name="audio_offset"):
    """The tokens, the audio's offset, and the frames at which it turns loud or quiet."""
    op = graph.op
    tokens = graph.input("input_ids", np.int64, [1, "tokens"])
    graph.input("position_ids", np.int64, [1, "tokens"])
    features = graph.input("audio_features", np.float32, [1, "audio", WIDTH])
    offset = graph.input(offset_name, np.int64, [1])
    flat = op("Reshape", features, [-1])
    missing = op("Mod", op("Neg", op("Shape", flat)), [104])
    chunks = op("Reshape", op("Pad", flat, op("Concat", [0], missing, axis=0)), [-1, 104])
    level = op("Reshape", op("Slice", chunks, [0], [100], [1]), [-1])
    loud = op("Pad", op("Cast", op("Greater", level, 0.4), to=TensorProto.FLOAT), [1, 1])
    changes = op("Sub", op("Slice", loud, [1], [1 << 30]), op("Slice", loud, [0], [-1]))
    return tokens, offset, op("Reshape", op("NonZero", changes), [-1])


def _certain(op, chosen, classes):
    return op("OneHot", chosen, np.int64(classes), np.array([0, 20], np.float32))
