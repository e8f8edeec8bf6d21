import json
import random
from dataclasses import replace
from itertools import pairwise

import pytest

import captioner
from captioner import Options, Transcript, Word, registry
from captioner.config.presets import load_preset
from captioner.core.errors import OptionError
from captioner.core.types import Finding
from captioner.cues.text_options.stage import apply_text_options
from tests.cues.speaking import speak


def options(*presets, language=None, **keys):
    return Options(language=language, presets=presets, overrides={"text": keys})


def edit(text, language="en", **keys):
    preset = load_preset(language, (), {"text": keys})
    return apply_text_options(Transcript(language, speak(text, language)), preset).text.replace("\u00a0", "~")


def cases(table):
    """Lines of "[language:] text => result". Without a result, the text must stay as it is."""
    rows = []
    for line in table.strip().splitlines():
        language, text = (
            (line.strip()[:2], line.strip()[4:]) if line.strip()[2:4] == ": " else ("en", line.strip())
        )
        text, arrow, result = text.partition(" =>")
        rows.append((language, text, result.strip() if arrow else text))
    return pytest.mark.parametrize(("language", "text", "expected"), rows)


def srt(*texts):
    return "".join(
        f"{n}\n00:00:{4 * n:02},000 --> 00:00:{4 * n + 3:02},900\n{text}\n\n"
        for n, text in enumerate(texts, 1)
    )


def restyled(text, format="srt", presets=(), **keys):
    captions = captioner.caption(text.encode(), options=options(*presets, language="en", **keys))
    return captioner.render(captions, format)


@cases("""
    Um, I think we should, uh, go. => I think we should go.
    So, um, uh, we left. => So, we left.
    It is the, uh, second one, um. Uh, really. => It is the second one. Really.
    Uh. Um... iPhones are, er, big? => iPhones are big?
    We need apples, um, pears and uh plums. => We need apples, pears and plums.
    Is it there, um? Yes. => Is it there? Yes.
    He said, "Um, no, uh." Then he left. => He said, "No." Then he left.
    Okay uh, we can start. => Okay, we can start.
    - Uh, yes. - Um. - Good. => - Yes. - Good.
    I was (um) late. => I was late.
    Uh-huh, uh oh, the ER has an umbrella. Hm? She said "um" twice.
    You know, uh, we make it, um, then go, um... Yes. => You know, we make it, then go... Yes.
    Um. =>
    de: Äh, er kommt, ähm, um acht. Ich denke, äh, dass es geht. => Er kommt um acht. Ich denke, dass es geht.
    pt: Hum, um carro. => Um carro.
    nl: Eh, ijs is er. => IJs is er.
    tr: Iıı, iyi. => İyi.
    es: ¿Eh, vienes? => ¿Vienes?
    fr: Euh, c'est bon, euh ? => C'est bon ?
    ru: Э-э, это так. => Это так.
    ja: えーと、今日は、あのー、晴れです。 => 今日は、晴れです。
    zh: 嗯，我觉得呃很好。 => 我觉得很好。
""")
def test_fillers(language, text, expected):
    assert edit(text, language, drop_fillers=True) == expected


@cases("""
    I I I think the the plan is, is good. => I think the plan is, is good.
    The, the plan works. And and I, I know. => The plan works. And I know.
    W-w-what is th- this b business? I-I see. => What is this business? I see.
    So it should it should leave. They're they're here. => So it should leave. They're here.
    He had had enough, and said that that was very very bad. No, no. Bye bye.
    I told you you were in Bora Bora on D-Day to re-read it, so-so.
    It went on and on and on. If you can, can you call? I will, I will!
    When we get there, there is time. No, no, no. Do it, do it now.
    Take vitamin C daily, pre- and post-war. It was I. I know.
    de: Die Frau, die die Zeitung liest. Ich ich weiß. => Die Frau, die die Zeitung liest. Ich weiß.
    fr: Nous nous levons et je je pars. => Nous nous levons et je pars.
    id: Anak-anak tidak apa-apa, kita-kita saja.
    zh: 我我觉得现在在谢谢你。 => 我觉得现在在谢谢你。
    I'm still angry I'm still angry that you left. => I'm still angry I'm still angry that you left.
""")
def test_stutters(language, text, expected):
    assert edit(text, language, drop_stutters=True) == expected


@cases("""
    Damn, that DAMN dam's damned, you ass. Pass. => D***, that D*** dam's damned, you a**. Pass.
    Fucking (fuck's) bullshit, son of a bitch-face. => F****** (f***'s) b*******, s** ** * *****-face.
    de: SCHEISSE, Scheiße! => S*******, S******!
    fr: L'enculé recule. => L'e***** recule.
    zh: 他妈的，操作系统是妈妈的。操！ => 他**，操作系统是妈妈的。*！
    ja: バカンスに行くバカがいる。 => バカンスに行くバ*がいる。
    th: ไอ้เหี้ยมาแล้ว เขาโหดเหี้ยม => ไอ้เ**มาแล้ว เขาโหดเหี้ยม
    ar: يا كَلْب، كلبي هنا => يا كَ**، كلبي هنا
    hi: कमीना कमीनापन => क** कमीनापन
""")
def test_masks_take_whole_words_in_any_case(language, text, expected):
    listed = (
        "damn, ass, fuck*, *shit, son of a bitch, scheiße, enculé, 他妈的, 妈的, 操, バカ, เหี้ย, كلب, कमीना"
    )
    assert edit(text, language, mask=listed) == expected


def test_other_masks():
    assert edit("Oh damn it, no.", mask=["damn it"], mask_with="[bleep]") == "Oh [bleep], no."
    assert edit("Oh damn.", mask=["damn"], mask_with="#", mask_shows=0) == "Oh ####."


@cases("""
    Gonna ask open A I, colour and COLOUR. => Going to ask OpenAI, color and COLOR.
    Mark my mark, discoloured. => Marc my mark, discoloured.
    It is, you know, fine. You know, really. => It is fine. Really.
    Cats and dogs. => Dogs and cats.
    zh: 我用微軟件和软件。 => 我用微軟件和软体。
""")
def test_replacements(language, text, expected):
    table = {"gonna": "going to", "open a i": "OpenAI", "colour": "color", "Mark": "Marc", "you know": ""}
    table |= {"cats": "dogs", "dogs": "cats", "软件": "软体"}
    assert edit(text, language, replace_words=table) == expected


@cases("""
    It went to MS thirteen, in forty states. => It went to MS-13, in 40 states.
    It costs $4. And fifty cents. Good. => It costs $4.50. Good.
    It is four dollars and five cents, or thirty seven pounds and eighty pence. => It is $4.05, or £37.80.
    We paid $4. And fifty cents is the tax. => We paid $4. And 50 cents is the tax.
    A twelve point five trillion dollar debt, two million people. => A $12.5 trillion debt, 2 million people.
    About two million three hundred thousand, or five per cent. => About 2,300,000, or 5%.
    It takes a hundred and five minutes, not nine hundred and fifty. => It takes 105 minutes, not 950.
    Between two hundred and three hundred came. => Between 200 and 300 came.
    In nineteen eighty-four, twenty twenty one and two thousand and five. => In 1984, 2021 and 2005.
    By nineteen oh five, or the nineteen eighties. => By 1905, or the 1980s.
    Come at seven PM, at eleven thirty or by fourteen oh six. => Come at 7 PM, at 11:30 or by 14:06.
    On January fifth of the twenty first century. => On January 5th of the 21st century.
    Call six one eight seven, my twenty-five-year-old son. => Call 6187, my 25-year-old son.
    The US twenty years ago had COVID nineteen. => The US 20 years ago had COVID-19.
    With 3 kids, 3 kg and 3 to 12 cats on Apollo 8. => With three kids, 3 kg and 3 to 12 cats on Apollo 8.
    No one won one of the two, a thousand times. Twenty came second.
    At one point two men saw Ocean's Eleven twenty four seven, fifty-fifty.
    A twenty second delay, two or three hundred, three two one, one twentieth, a million.
    Between twenty and thirty thousand, or fifteen to twenty five hundred dollars.
    From two hundred to three hundred thousand.
    From fifty to two thousand. => From 50 to 2,000.
    de: Es kamen zwanzig bis dreißigtausend Leute.
    fr: Entre vingt et trente mille.
    fr: De vingt à trente millions. => De 20 à 30 millions.
    de: Es sind dreihundertfünfundzwanzig Leute, zwölf Komma fünf Prozent. => Es sind 325 Leute, 12,5~%.
    de: Ein Mann gab acht, neunzehnhundertachtzig. => Ein Mann gab acht, 1980.
    fr: Il a quatre-vingt-dix-sept ans, à vingt pour cent. => Il a 97 ans, à 20~%.
    fr: Le vingt et unième a cent ans et un pull neuf.
    es: Hay treinta y una casas y doscientas mil personas. => Hay 31 casas y 200.000 personas.
    it: Sono ventitré euro, sei qui. => Sono 23 euro, sei qui.
    pt: São dois mil e quinhentos anos. => São 2500 anos.
    nl: Het zijn tweeëntwintig mensen. => Het zijn 22 mensen.
    sv: Det är tjugofem år. => Det är 25 år.
""")
def test_number_style(language, text, expected):
    assert edit(text, language, numbers="subtitle") == expected


def test_a_language_without_rules_is_named(caplog):
    assert edit("двадцать пять", "ru", numbers="subtitle") == "двадцать пять"
    assert "Numbers in Russian stay as they are" in caplog.text


@pytest.mark.parametrize("presets", [(), ("netflix",), ("bbc",), ("shorts",), ("sdh",)])
def test_no_preset_changes_the_words_unasked(presets):
    assert not load_preset("en", presets).has_text_options


def test_times_and_speakers_are_carried_over():
    said = [
        ("Um,", "A"),
        ("twenty", "A"),
        ("I", "B"),
        ("five", "A"),
        ("I", "B"),
        ("gonna", "B"),
        ("percent.", "A"),
    ]
    words = tuple(Word(text, 200 * n, 200 * n + 200, speaker=name) for n, (text, name) in enumerate(said))
    asked = options(
        drop_fillers=True, drop_stutters=True, numbers="subtitle", replace_words={"gonna": "will go"}
    )
    captions = captioner.caption(Transcript("en", words), options=asked)
    assert [(w.text, w.start_ms, w.end_ms, w.speaker) for w in captions.edited.words] == [
        ("25%.", 200, 1400, "A"),
        ("I", 800, 1000, "B"),
        ("will", 1000, 1133, "B"),
        ("go", 1133, 1200, "B"),
    ]
    assert captions.transcript.words == words


def test_subtitles_keep_their_styling_and_cues():
    given = srt("<i>Um, a damn</i> <b>gonna</b>\nthing, uh.", "<i>Uh.</i>", "- Um.\n- Yes, <u>uh,</u> sure.")
    result = restyled(given, drop_fillers=True, mask="damn", replace_words={"gonna": "going to"})
    assert result.split("\n\n")[0].endswith("07,900\n<i>A d***</i> <b>going to</b>\nthing.")
    assert result.split("\n\n")[1].replace("<u></u>", "").endswith("15,900\nYes, sure.")


def test_an_authors_karaoke_follows_its_words():
    given = "WEBVTT\n\n00:01.000 --> 00:05.000\nUm, <00:02.000>da<00:02.500>mn <00:03.000>it\n"
    result = restyled(given, "vtt", drop_fillers=True, mask="damn")
    assert "<00:00:02.000>D*<00:00:02.500>** <00:00:03.000>it" in result


def test_a_line_that_a_replacement_makes_too_long_is_broken_again():
    long = "This line was always longer than forty-two letters."
    result = restyled(
        srt("We work for the UN in three big cities.", long), replace_words={"UN": "United Nations"}
    )
    assert "We work for the United Nations\nin three big cities." in result
    assert long in result


def test_only_the_word_file_keeps_a_masked_word():
    given = (
        "WEBVTT - bastard cut\n\nNOTE that bastard\n\nbastard\n00:01.000 --> 00:05.000\n"
        "<v Bastard>You <i>bas</i>tard, <ruby>x<rt>bastard</rt></ruby>.\n"
    )
    transcript = captioner.transcribe(given.encode(), Options(language="en"))
    transcript = replace(transcript, findings=(Finding("unspoken", 0, 9, "The line 'bastard' was not said"),))
    asked = replace(options("sdh", mask="bastard"), fps="25", karaoke=True)
    for source in (transcript, replace(transcript, cues=(), file_header=None)):
        captions = captioner.caption(source, options=asked)
        for format in registry.names("writers"):
            assert ("tard" in str(captioner.render(captions, format)).lower()) == (format == "json"), format
    assert json.loads(captioner.render(captions, "json"))["words"][1]["word"] == "bastard,"


def test_lyrics_under_a_delivery_specification():
    song = Transcript(
        "en", speak("Row, row, row your boat\n|900|Gently down the stream and far away again\n")
    )
    result = captioner.render(song, "srt", options("lyrics", "netflix"))
    assert "<i>♪ Row, row, row your boat ♪</i>\n" in result
    assert "<i>♪ Gently down the stream\nand far away again ♪</i>\n" in result
    assert restyled(result, presets=("lyrics", "netflix")).count("♪") == 4
    assert restyled(result, presets=("lyrics", "netflix")).count("<i>") == 2
    assert "\n♪ Row, row, row your boat ♪\n" in captioner.render(song, "srt", options("lyrics", "bbc"))
    assert "<i>" not in captioner.render(replace(song, language="ko"), "srt", options("lyrics", "netflix"))
    assert "♪" not in captioner.render(song, "srt", options("lyrics"))


def test_lyrics_in_italics_put_no_tags_into_lrc():
    song, sung = b"[00:01.00]Row your boat\n[00:04.00]\n", options("lyrics", "netflix", language="en")
    captions = captioner.caption(song, options=sung)
    assert captioner.render(captions, "lrc").splitlines()[0] == "[00:01.00]♪ Row your boat ♪"
    assert "<i>♪ Row your boat ♪</i>" in captioner.render(captions, "srt")


def test_word_lists_come_from_files_beside_the_preset_and_add_up(tmp_path):
    (tmp_path / "rude.txt").write_bytes("# ours\r\nDamn\r\n\r\nson of a gun; heck\r\n".encode("utf-16"))
    (tmp_path / "terms.csv").write_text(
        'From;To\ncolour;color\n"a; b";"c, d"\n;;\nlike;\n', encoding="utf-8-sig"
    )
    (tmp_path / "mine.toml").write_text('[text]\nmask = "rude.txt"\nreplace_words = "terms.csv"\n')
    text = load_preset(
        "en", [tmp_path / "mine.toml"], {"text.mask": ["darn"], "text.replace_words.x": "y"}
    ).text
    assert text.mask == ("Damn", "son of a gun", "heck", "darn")
    assert text.replace_words == {"colour": "color", "a; b": "c, d", "like": "", "x": "y"}
    (tmp_path / "terms.csv").write_text("colour,color\nlonely\n")
    with pytest.raises(OptionError, match=r"terms.csv, line 2: expected a word and its replacement"):
        load_preset("en", [tmp_path / "mine.toml"])
    with pytest.raises(OptionError, match=r"Cannot read absent.txt"):
        load_preset("en", (), {"text.mask": "absent.txt"})


def test_random_speech_stays_ordered_and_never_shows_a_masked_word():
    pool = 'um Um, uh. - "Uh I I, the the damn Damn! gonna twenty five hundred and point oh $4.'
    pool += " cents MS a 3 cats… ♪"
    keys = {"drop_fillers": True, "drop_stutters": True, "numbers": "subtitle", "mask": "damn"}
    keys["replace_words"] = {"gonna": "going to damn", "the a": "", "five hundred and": "x"}
    for seed in range(150):
        rng = random.Random(seed)
        lines = [" ".join(rng.choices(pool.split(), k=rng.randint(1, 7))) for _ in range(8)]
        source = Transcript("en", speak("\n".join(lines)))
        if seed % 2:
            source = srt(*(f"<i>{a}</i>\n{b}" for a, b in zip(lines[::2], lines[1::2], strict=True))).encode()
        presets = rng.choice([(), ("netflix",), ("lyrics", "netflix")])
        captions = captioner.caption(source, options=options(*presets, language="en", **keys))
        words = captions.edited.words
        assert all(a.start_ms < a.end_ms <= b.start_ms for a, b in pairwise(words)), seed
        result = captioner.render(captions, "srt")
        assert "amn" not in result, seed
        assert result.count("<i>") == result.count("</i>"), seed
