"""One model by name, outside any job."""

from captioner.core.clip import Clip, Recognition, Utterance
from captioner.core.progress import no_progress
from captioner.core.protocols import ModelRequest
from captioner.core.roles import EncoderDecoder
from captioner.models import loaders, naming


def load_model(name: str, device: str = "auto") -> loaders.Loaded:
    """Without the second models of a family's language ID."""
    loaded = loaders.load(naming.resolve(name, None, no_progress), ModelRequest(device=device))
    return loaded.with_helpers(lambda purpose: None) if loaded.with_helpers else loaded


def recognize(recognizer: EncoderDecoder, clip: Clip, language: str) -> Recognition:
    return recognizer.decode([(Utterance(clip, language), recognizer.encode([clip])[0])])[0]
