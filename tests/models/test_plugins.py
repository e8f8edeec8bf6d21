"""Recognisers and aligners that come through entry points."""

import json
from collections import defaultdict
from types import SimpleNamespace

import pytest

import captioner
from captioner import ModelOptions, Options, registry
from captioner.core.clip import Recognition, WordTime
from captioner.text.words import join_words
from tests.speech import speech_file

SENTENCE = "Nobody said a word until the city came into view."


class Mine:
    name = "mine"

    def covers(self, language):
        return language == "en"

    def identify(self, clips):
        return [{"en": 1.0} for _ in clips]

    def recognize(self, utterances):
        return [Recognition(SENTENCE) for _ in utterances]

    def align(self, clip, words, language):
        step = clip.duration_ms // len(words)
        return [WordTime(n * step, (n + 1) * step) for n in range(len(words))]


@pytest.fixture
def requested(folder_hub, monkeypatch):
    """Registers "mine" in each group of models. Lists the model that each load asks for, by group."""
    requested, entries = defaultdict(list), registry._entries

    def with_mine(group):
        def load(request):
            requested[group].append(request.model)
            return Mine()

        return entries(group) | ({} if group == "writers" else {"mine": SimpleNamespace(load=lambda: load)})

    monkeypatch.setattr(registry, "_entries", with_mine)
    return requested


def test_plug_ins_are_found_by_name_and_loaded_once(requested, folder_hub):
    with captioner.Captioner(ModelOptions("mine", "mine", "large", threads=1)) as models:
        for _ in range(2):
            transcript = models.transcribe(speech_file(SENTENCE))
    assert (join_words(transcript.words), transcript.language) == (SENTENCE, "en")
    assert transcript.models == {"recognizer": "mine", "aligner": "mine"}
    assert requested == {"recognizers": ["mine"], "aligners": ["large"]}
    assert not folder_hub.asked


def test_a_folder_goes_to_the_plug_in_for_its_model_type(requested, tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "config.json").write_text(json.dumps({"model_type": "mine"}))
    models = ModelOptions(str(folder), "mine")
    assert (
        join_words(captioner.transcribe(speech_file(SENTENCE), Options(language="en"), models).words)
        == SENTENCE
    )
    assert requested == {"architectures": [str(folder)], "aligners": [None]}
