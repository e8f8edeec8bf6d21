import pytest

from captioner.alignment.letters import SOUNDS, first_sound, last_sound


@pytest.mark.parametrize(
    ("word", "language", "first", "last"),
    [
        ("knife", "en", "nasal", "breath"),
        ("the", "en", "th", "vowel"),
        ("one", "en", "glide", "nasal"),
        ("city", "en", "hiss", "vowel"),
        ("through", "en", "th", "vowel"),
        ("five dollars", "en", "breath", "hiss"),
        ("noche", "es", "nasal", "vowel"),
        ("мост", "ru", "nasal", "stop"),
        ("さくら", "ja", "hiss", "vowel"),
        ("山", "ja", "unknown", "unknown"),
        ("سلام", "ar", "hiss", "unknown"),
        ("", "en", "unknown", "unknown"),
    ],
)
def test_outermost_sounds(word, language, first, last):
    assert (SOUNDS[first_sound(word, language)], SOUNDS[last_sound(word, language)]) == (first, last)
