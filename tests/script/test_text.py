import pytest

from captioner.core.types import Token
from captioner.script.keys import phonetic_keys
from captioner.script.text import words_of_text


@pytest.mark.parametrize(
    ("one", "other", "language"),
    [
        ("Don’t!", "don't", "en"),
        ("20", "twenty", "en"),
        ("Dr.", "doctor", "en"),
        ("Éléphant", "elephant", "fr"),
        ("頭", "头", "zh"),
        ("リンゴ", "りんご", "ja"),
        ("كَتَبَ", "كتب", "ar"),
    ],
)
def test_spellings_of_one_sound_share_a_key(one, other, language):
    first, second = phonetic_keys([Token(one), Token(other)], language)
    assert first == second != ""


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        ("ANNA: Good morning.", "ANNA:"),
        ("Dr. Lee (off screen): Come in.", "Dr. Lee (off screen):"),
        ("**Speaker 2:** Come in.", "**Speaker 2:**"),
        ("[00:01:02] Host: Come in.", "[00:01:02] Host:"),
        ("Come in. [door\ncreaks] Sit down. (laughs)", "[door creaks] (laughs)"),
        ("INT. KITCHEN - NIGHT\nANNA (V.O.)\nCome in.", "INT. KITCHEN - NIGHT ANNA (V.O.)"),
        ("Anna Lee 0:42\nCome in.\n***", "Anna Lee 0:42 ***"),
        ("We left at 7:30 sharp.\nSTOP IT!", ""),
        ("ALL OF THIS\nIS IN CAPITALS", ""),
    ],
)
def test_labels_and_directions_are_notes(text, notes):
    assert " ".join(word.text for word in words_of_text(text, "en") if word.is_note) == notes


def test_words_know_their_lines():
    words = words_of_text("\nOne two.\n\n\nThree", "en")
    assert [(w.text, w.line, w.ends_line) for w in words] == [
        ("One", 2, False),
        ("two.", 2, True),
        ("Three", 5, True),
    ]


def test_a_sentence_runs_across_wrapped_lines_but_not_across_verses():
    wrapped = words_of_text("It rained. We stayed at\nhome. Mr. Lee came.", "en")
    assert [word.sentence for word in wrapped] == [0, 0, 1, 1, 1, 1, 2, 2, 2]
    assert [word.sentence for word in words_of_text("hold me\nlet me go", "en")] == [0, 0, 1, 1, 1]


def test_in_lyrics_backing_vocals_are_sung_but_the_names_of_parts_are_not():
    words = words_of_text("[Intro]\nVerse 1\nhold me (hold me) x2\n(Repeat chorus)\n(ooh)", "en", sung=True)
    assert " ".join(word.text for word in words if not word.is_note) == "hold me (hold me) (ooh)"
