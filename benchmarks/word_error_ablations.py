"""captioner with one thing changed, for word_errors.py. Each is a context to load and run a model in."""

import os
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import compress
from unittest.mock import patch

import numpy as np

from captioner.backends.gpu import Gpu
from captioner.backends.graph import Graph
from captioner.backends.whisper import cpu_graphs, frames, onnx_engine, search
from captioner.backends.whisper.decoding import Banned, Hypothesis
from captioner.models.loaders import whisper
from captioner.recognition import decoding_faults, recovery, window
from captioner.speech import spans, windows


@contextmanager
def timestamps():
    """The model may write timestamps, which are then taken out."""
    banned_of, plain_search = Banned.of, onnx_engine.search

    def banned(settings, vocabulary):
        usual, first_time = banned_of(settings, vocabulary), vocabulary.prompt("en")[-1] + 1
        controls = np.arange(usual.beyond, first_time)
        return replace(
            usual, first=np.r_[usual.first, controls], later=np.r_[usual.later, controls], beyond=None
        )

    def timed_search(state, prompts, limits, vocabulary, width):
        timed = [[*prompt[:-1], prompt[-1] + 1] for prompt in prompts]  # 0.00 s in place of "no timestamps".
        found = plain_search(state, timed, limits, vocabulary, width)
        return [without_times(each, vocabulary.end) for each in found]

    def without_times(found, end):
        kept = [*(token <= end for token in found.tokens[:-1]), True]
        return Hypothesis(*(list(compress(x, kept)) for x in (found.tokens, found.log_probs, found.queries)))

    with patch.object(Banned, "of", banned), patch.object(onnx_engine, "search", timed_search):
        yield


@contextmanager
def one_look():
    """No recovery of wordless speech, no lone words heard apart, and no retry on low confidence."""

    async def once(self, window):
        return await self.transcriber.transcribe(window)

    with (
        patch.object(recovery.RecoveringTranscriber, "transcribe", once),
        patch.object(decoding_faults, "has_low_confidence", lambda result: False),
    ):
        yield


@contextmanager
def float_cross_attention():
    """Keys, values, queries and attention shares stay in float32. The model is converted once more."""
    int8_outputs, plain_input = cpu_graphs._cross_kv_outputs, Graph.input
    unrounded = patch.object(Graph, "quantize_weights", lambda g, x, peak: (g.op("Div", x, peak), peak))

    def outputs(graph, *arguments):
        def op(name, *inputs, plain=graph.op, **attributes):
            if name == "MatMulInteger":  # The offsets, which nothing reads.
                return plain("ReduceMax", inputs[1], [2])
            return plain(name, *inputs, **attributes)

        with unrounded, patch.object(graph, "op", op):
            int8_outputs(graph, *arguments)

    def attend(graph, query, cross_kv, bias):
        shares = graph.op("Softmax", graph.op("Add", graph.op("MatMul", query, cross_kv["keys"]), bias))
        mixed = graph.op("Mul", graph.op("MatMul", shares, cross_kv["values"]), cross_kv["value_steps"])
        return graph.op("Add", mixed, cross_kv["value_means"])

    def widened(graph, name, dtype, *shape):
        return plain_input(graph, name, np.float32 if name == "keys" else dtype, *shape)

    with (
        patch.dict(cpu_graphs.CROSS_KV, dict.fromkeys(cpu_graphs.CROSS_KV, np.float32)),
        patch.multiple(cpu_graphs, _cross_kv_outputs=outputs, _cross_attend=attend),
        patch.object(Graph, "input", widened),
        patch.object(whisper, "_INT8", "float-cross-{}-v1"),
    ):
        yield


def float32():
    """No int8 anywhere, cross-attention included, and no merged neurons: a GPU's graphs, on the CPU."""
    return patch.object(whisper, "_on_cpu", partial(whisper._on_gpu_graphs, gpu=Gpu("cpu", "float32", True)))


ABLATIONS = {
    "greedy": partial(patch.object, search, "WIDTH", 1),
    "all-sound": partial(patch.object, spans, "with_margins", lambda kept, sound: np.ones_like(kept)),
    "wide-padding": partial(patch.multiple, spans, _LEAD_MS=400, _TAIL_MS=400),
    "blind-cuts": partial(patch.object, windows, "_best_cut", lambda indices, activity, first, last: last),
    "timestamps": timestamps,
    "whole-tail": partial(patch.object, frames, "_TAIL_STEP", 1),
    "one-look": one_look,
    "tidy": partial(patch.object, window, "seems_tidied", lambda *arguments: False),
    "7-bit": partial(patch.dict, os.environ, CAPTIONER_INT8_RANGE="64"),
    "float-cross": float_cross_attention,
    "float32": float32,
}
