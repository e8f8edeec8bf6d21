"""Record what transformers' own Qwen3 code makes of the tests' tiny checkpoints.

It needs torch and transformers (5.27 was used), which nothing else here does, so give it an environment of
its own and run `python -m tools.record_qwen3` in a checkout. The qwen-asr package would not do as the
reference: on a CPU it never applies the encoder's window mask.
"""

import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers as hf
from transformers.models.qwen3_asr import processing_qwen3_asr as processing

from tests.backends.qwen3 import checkpoints as tiny

SPECIAL = {
    151643: "<|endoftext|>",
    151644: "<|im_start|>",
    151645: "<|im_end|>",
    151669: "<|audio_start|>",
    151670: "<|audio_end|>",
    151676: "<|audio_pad|>",
    151704: "<asr_text>",
    151705: "<timestamp>",
}
AUDIO = "<|audio_start|><|audio_pad|><|audio_end|>"


def make_processor():
    with tempfile.TemporaryDirectory() as folder:
        vocabulary, merges = tiny.write_vocabulary(Path(folder))
    vocabulary |= {SPECIAL.get(n, f"unused{n}"): n for n in range(len(vocabulary), max(SPECIAL) + 1)}
    audio = {
        "audio_bos_token": SPECIAL[151669],
        "audio_eos_token": SPECIAL[151670],
        "audio_token": SPECIAL[151676],
    }
    tokenizer = hf.Qwen2Tokenizer(vocab=vocabulary, merges=merges, extra_special_tokens=audio)
    tokenizer.add_tokens(list(SPECIAL.values()), special_tokens=True)
    return hf.Qwen3ASRProcessor(hf.Qwen3ASRFeatureExtractor(), tokenizer)


def make_model(*, aligner):
    config = hf.Qwen3ASRConfig(**tiny.TINY.config(), num_labels=5000)
    model = (hf.Qwen3ASRForTokenClassification if aligner else hf.Qwen3ASRForConditionalGeneration)(config)
    tensors = tiny.under_transformers_names(tiny.weights(aligner=aligner))
    if not aligner:
        tensors["lm_head.weight"] = tensors["model.language_model.embed_tokens.weight"]
    model.load_state_dict({name: torch.from_numpy(tensor) for name, tensor in tensors.items()}, strict=True)
    return model.eval()


def record_aligner(processor):
    model = make_model(aligner=True)
    # transformers drops combining marks where we compose them, so it is given the composed text.
    units = processor.split_words_for_alignment(tiny.TEXT.replace("e\u0301", "é"))
    prompt = AUDIO + "".join(f"{unit}<timestamp><timestamp>" for unit in units)
    for frames in tiny.FRAMES:
        inputs = processor(text=prompt, audio=tiny.sound(frames))
        logits = model(**inputs).logits[inputs.input_ids == 151705]
        yield f"ids_{frames}", inputs.input_ids[0].numpy()
        yield f"mel_{frames}", tiny.some_of(inputs.input_features[0, :, :frames])
        yield f"logits_{frames}", tiny.some_of(logits)
        yield f"classes_{frames}", logits.argmax(-1).numpy()
    yield "mel_short", tiny.some_of(processor(text=prompt, audio=tiny.sound(19)).input_features[0, :, :50])


def record_recognizer(processor):
    model = make_model(aligner=False)
    for frames, context in ((101, ""), (801, tiny.CONTEXT)):
        turns = f"<|im_start|>system\n{context}<|im_end|>\n<|im_start|>user\n{AUDIO}<|im_end|>\n"
        inputs = processor(
            text=f"{turns}<|im_start|>assistant\nlanguage Polish<asr_text>", audio=tiny.sound(frames)
        )
        result = model.generate(
            **inputs,
            max_new_tokens=tiny.GREEDY_STEPS,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
        )
        yield f"asr_ids_{frames}", inputs.input_ids[0].numpy()
        yield f"asr_tokens_{frames}", result.sequences[0, -tiny.GREEDY_STEPS :].numpy()
        yield f"asr_log_probs_{frames}", tiny.some_of(result.logits[-1].log_softmax(-1))


def record_repairs():
    random = np.random.RandomState(0)
    slots = 80 * (np.arange(24) // 2 * random.randint(0, 3, (200, 1)) + random.randint(0, 9, (200, 24)))
    yield "slots", slots.astype(np.int16)
    yield "slots_repaired", np.array([processing._fix_timestamps(row) for row in slots], np.int16)


def main():
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    processor = make_processor()
    values = dict([*record_aligner(processor), *record_recognizer(processor), *record_repairs()])
    np.savez_compressed(tiny.EXPECTED, **values)
    print(f"{tiny.EXPECTED}: {len(values)} arrays from transformers {hf.__version__}")


if __name__ == "__main__":
    main()
