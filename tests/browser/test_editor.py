"""The editor in real browsers, against its real server."""

import random
import re
import shutil
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.browser.driving import ZOOMED, assert_usable, press
from tests.browser.making import MARKUP, WEBM, make_video, served
from tests.formats.making import cue, write

SAMPLE = Path(__file__).parents[2] / "examples/sample.mp4"
CUES = ("We took the boat\nout at dawn", "The river was quiet", "Nobody spoke")

# Holds back the page's requests, as a slow or broken connection would.
GATE = """() => {
  const real = window.fetch;
  const gate = (window.gate = { mode: "shut" });
  window.fetch = async (route, options) => {
    while (gate.mode === "shut" && !options.keepalive) await new Promise((go) => setTimeout(go, 10));
    const reply = await real(route, options);
    if (gate.mode === "slow") await new Promise((go) => setTimeout(go, 40));
    if (gate.mode === "loses a reply") throw new TypeError((gate.mode = "open"));
    return reply;
  };
}"""

# The rows on screen, and the server's document at the same revision.
BOTH_SIDES = """async () => {
  let held;
  while (held?.revision !== content.revision) held = await (await fetch("document")).json();
  const texts = (selector) => [...document.querySelectorAll(selector)].map((each) => each.textContent);
  return [
    [texts("#transcript .number"), texts("#transcript .text"), texts("#issues bdi")],
    [
      held.cues.map((_, index) => String(index + 1)),
      held.cues.map((cue) => readCue(cue).text.replaceAll("\\n", " ")),
      held.issues.sort(issueOrder).map((issue) => issue.message),
    ],
  ];
}"""

chromium_only = pytest.mark.usefixtures("in_chromium")


@pytest.fixture
def in_chromium(context):
    if context.browser.browser_type.name != "chromium":
        pytest.skip("runs in Chromium only")


@pytest.fixture(autouse=True)
def _own_journal(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONER_STATE", str(tmp_path / "state"))


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    make_video(path := tmp_path_factory.mktemp("editor") / "talk.webm", *WEBM, fps=25)
    return path


@pytest.fixture
def editing(page, video, tmp_path):
    def start(*texts, language="en", video=video):
        spans = ((1000, 4000), (5000, 7000), (8000, 9000))
        cues = [cue(text, *span, language) for text, span in zip(texts or CUES, spans, strict=False)]
        (path := tmp_path / "talk.srt").write_text(write("srt", *cues), encoding="utf-8")
        address = stack.enter_context(served(Path(shutil.copy(video, tmp_path)), path, language))
        page.goto(address)
        expect(page.locator("#video")).to_have_js_property("videoWidth", 64, timeout=30_000)
        return SimpleNamespace(address=address, path=path, stop=stack.close)

    with ExitStack() as stack:
        yield start
        page.goto("about:blank")  # The server would wait a second for its stream of events to end.


def expect_cues(page, *texts):
    """As the server has them: a row's text changes only with the server's answer."""
    expect(page.locator("#transcript .text")).to_have_text(list(texts))
    page.wait_for_function("() => !editor.outbox.waiting.length")
    assert page.evaluate("cues.map((cue) => cue.text)") == list(texts)


def expect_field(page, text):
    """With a bar where the caret is."""
    field = page.locator("#field")
    expect(field).to_have_value(text.replace("|", ""))
    expect(field).to_be_focused()
    expect(field).to_have_js_property("selectionStart", text.index("|"))


def type_in(page, number, *keys):
    page.locator("#transcript time").nth(number - 1).click()
    press(page, "Enter", *keys)


def times(page, index):
    page.wait_for_function("() => !editor.outbox.waiting.length")
    return page.evaluate("(index) => [cues[index].start, cues[index].end]", index)


def test_typing_shows_everywhere_and_is_saved_on_request(page, editing):
    opened = editing()
    before = opened.path.read_text()
    word = page.locator("#transcript").get_by_text("river")
    word.click(position={"x": word.bounding_box()["width"] - 1, "y": 8})
    expect_field(page, "The river| was quiet")
    page.keyboard.type("  bank, so very far from any town,")
    expect(page.locator("#cue-notes")).to_contain_text("characters")
    expect(page.locator("#issues")).to_contain_text("Cue 2")
    expect(page.locator("#captions .fill")).to_have_text(
        "The river bank, so very far from any town, was quiet"
    )
    expect_field(page, "The river  bank, so very far from any town,| was quiet")
    expect(page.locator("#state")).to_have_text("Unsaved changes")
    assert opened.path.read_text() == before
    press(page, "Control+z")
    expect(page.locator("#field")).to_have_value(CUES[1])
    expect(page.locator("#cue-notes")).not_to_contain_text("characters")
    press(page, "Tab", "Control+a")
    page.keyboard.insert_text(MARKUP)
    press(page, "Control+s")
    expect(page.locator("#state")).to_have_text("Saved")
    expect_cues(page, *CUES[:2], MARKUP)
    assert "onerror" in opened.path.read_text() and page.locator("img").count() == 0


def test_keys_split_merge_move_breaks_insert_and_delete(page, editing):
    editing()
    type_in(page, 1, "Alt+ArrowDown")
    expect_field(page, "We took the\nboat out at dawn|")
    press(page, *["ArrowLeft"] * 7, "Control+Enter")
    expect_field(page, "|at dawn")
    expect(page.locator("#transcript .number")).to_have_text(["1", "2", "3", "4"])
    press(page, "Backspace")
    expect(page.locator("#transcript .entry")).to_have_count(3)
    page.keyboard.type("X")
    expect(page.locator("#transcript .text").first).to_have_text("We took the boat out Xat dawn")
    press(page, "Escape", *["Control+z"] * 4)
    expect_cues(page, *CUES)
    press(page, "ArrowDown", ">")
    expect_cues(page, CUES[0], "The river was quiet Nobody", "spoke")
    press(page, "Delete", "End", "ArrowLeft", "a")
    page.keyboard.type("The end")
    press(page, "Enter")
    expect_cues(page, CUES[0], "spoke", "The end")
    type_in(page, 2, "Control+a", "Delete", "Escape")
    expect_cues(page, CUES[0], "The end")


def test_no_key_is_lost_or_applied_twice_while_replies_are_late(page, editing):
    editing()
    page.evaluate(GATE)
    type_in(page, 2, "Home")
    page.keyboard.type("So  ")
    press(page, *["ArrowRight"] * 10, "Control+Enter")
    page.keyboard.type("it ")
    page.evaluate("gate.mode = 'open'")
    expect_cues(page, CUES[0], "So The river", "it was quiet", CUES[2])
    expect_field(page, "it |was quiet")
    page.evaluate("gate.mode = 'loses a reply'")
    press(page, "Escape", "m")
    expect(page.locator("#transcript .entry")).to_have_count(3)
    page.wait_for_function("() => !editor.outbox.waiting.length")
    expect(page.locator("#trouble")).to_be_hidden()
    press(page, "Control+z")
    expect_cues(page, CUES[0], "So The river", "it was quiet", CUES[2])


def test_a_closing_tab_sends_what_it_holds(page, editing):
    opened = editing()
    page.evaluate(GATE)
    type_in(page, 2, "!", "?", "Tab", ".")
    page.goto("about:blank")
    page.goto(opened.address)
    expect_cues(page, CUES[0], "The river was quiet!?", "Nobody spoke.")
    expect(page.locator("#transcript [aria-current]")).to_contain_text("Nobody")


def test_a_second_tab_follows_and_a_clash_keeps_both_texts(page, editing):
    opened = editing()
    with page.context.new_page() as other:
        other.goto(opened.address)
        type_in(other, 2, "Home")
        page.bring_to_front()
        type_in(page, 2, "!")
        expect(other.locator("#field")).to_have_value("The river was quiet!")
        page.evaluate(GATE)
        press(page, "?")
        other.bring_to_front()
        expect_field(other, "|The river was quiet!")
        other.keyboard.type("O ")
        expect_cues(other, CUES[0], "O The river was quiet!", CUES[2])
        page.bring_to_front()
        page.evaluate("gate.mode = 'open'")
        expect(page.locator("#state")).to_have_text("1 edit not applied")
        expect(page.locator("#trouble q")).to_have_text("The river was quiet!?")
        page.get_by_role("button", name="Use my text").click()
        expect(other.locator("#field")).to_have_value("The river was quiet!?")
    expect(page.locator("#trouble")).to_be_hidden()


def test_typing_waits_on_screen_when_the_server_is_gone(page, editing):
    opened = editing()
    opened.stop()
    expect(page.locator("#state")).to_have_text("Not connected")
    type_in(page, 3, "!", "Control+Enter", "?")
    expect(page.locator("#remark")).to_contain_text("only typing works")
    expect(page.locator("#state")).to_contain_text("waiting")
    expect(page.locator("#trouble q")).to_have_text("Nobody spoke!?")
    asks = "!dispatchEvent(new Event('beforeunload', { cancelable: true }))"
    assert page.evaluate(asks)
    press(page, "Shift+Tab", "Tab")
    expect_field(page, "Nobody spoke!?|")


def test_an_edge_moves_by_pointer_and_by_key(page, editing):
    editing()
    box = page.locator("#detail").bounding_box()
    y = box["y"] + box["height"] - 12
    page.mouse.move(box["x"] + box["width"] * 7 / 12, y)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 7.6 / 12, y, steps=4)
    page.mouse.up()
    assert times(page, 1) == [5000, 7600]
    press(page, "Control+z")
    assert times(page, 1) == [5000, 7000]
    type_in(page, 2, "Escape", "q", "q", "Shift+W")
    assert times(page, 1) == [4920, 7040]
    press(page, *["Shift+ArrowLeft"] * 5, "i")
    assert times(page, 1) == [4800, 7040]


def test_speakers_replacing_checking_and_presets(page, editing):
    editing()
    for name, scope in [("Anna", "Cue 1"), ("<b>Åsa", "Everything that Anna says")]:
        type_in(page, 1, "Escape", "v")
        page.keyboard.type(name)
        page.get_by_label("Apply to").select_option(scope)
        press(page, "Enter")
        expect(page.locator(".speakers bdi")).to_have_text([name])
    press(page, "Control+h")
    page.keyboard.type("the")
    expect(page.locator("#matches")).to_have_text("1 of 2")
    page.locator("#replacement").fill("our long, low and leaky wooden rowing")
    press(page, "Enter")
    expect(page.locator("#matches")).to_have_text("1 of 1")
    page.locator("#find").fill("o")
    page.locator("#replacement").fill("ö")
    press(page, "Control+Enter")
    expect(page.locator("#transcript .text").last).to_have_text("Nöbödy spöke")
    press(page, "Escape", "Home", "n", "c")
    expect(page.locator("#issues .checked").get_by_role("checkbox")).to_be_checked()
    page.get_by_role("button", name="Preset").click()
    page.get_by_role("combobox", name="Preset").select_option("shorts")
    press(page, "Enter")
    expect(page.locator("[data-command=undo]")).to_have_attribute("title", re.compile("preset", re.I))
    expect(page.locator("#captions")).to_have_css("font-weight", "700")


def test_it_exports_in_a_small_window(page, editing):
    opened = editing()
    page.set_viewport_size(ZOOMED)
    type_in(page, 3, "!", "Control+e")
    page.get_by_label("Format").select_option("vtt")
    press(page, "Enter")
    expect(page.locator("#tasks")).to_contain_text(".vtt")
    assert "Nobody spoke!" in next(opened.path.parent.glob("*.vtt")).read_text()
    assert_usable(page)


@chromium_only  # Playwright does not hear of Firefox's downloads.
def test_it_downloads_and_burns(page, editing):
    editing()
    press(page, "Control+e")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "talk.srt"
    press(page, "Control+e")
    page.get_by_role("button", name="Burn").click()
    expect(page.locator("#tasks")).to_contain_text(re.compile(r"Wrote .*captioned"), timeout=60_000)


def test_right_to_left_text_and_pasting(page, editing):
    editing("مرحبا بكم جميعا", language="ar")
    page.locator("h1").evaluate("(title) => getSelection().selectAllChildren(title)")
    press(page, "Control+c")
    type_in(page, 1, "Space", "Control+v")
    expect(page.locator("#field")).to_have_css("direction", "rtl")
    expect_cues(page, "مرحبا بكم جميعا talk.webm")


@chromium_only  # Only it lets a test drive an input method.
def test_a_composition_is_sent_only_when_it_ends(page, editing):
    editing("𠮷田さんは晴れ", language="ja")
    tools = page.context.new_cdp_session(page)
    type_in(page, 1, "ArrowLeft", "ArrowLeft")
    page.keyboard.insert_text("、")
    tools.send("Input.imeSetComposition", {"text": "きょう", "selectionStart": 3, "selectionEnd": 3})
    expect_cues(page, "𠮷田さんは、晴れ")
    tools.send("Input.insertText", {"text": "今日"})
    expect_cues(page, "𠮷田さんは、今日晴れ")
    press(page, "Control+Enter")
    expect_cues(page, "𠮷田さんは、今日", "晴れ")


@chromium_only  # The time goes to the model.
def test_a_span_is_recognised_again(page, tmp_path):
    (path := tmp_path / "sample.srt").write_text(write("srt", cue("Wrong words", 500, 3000)))
    with served(Path(shutil.copy(SAMPLE, tmp_path)), path, "en") as address:
        page.goto(address)
        expect_cues(page, "Wrong words")
        press(page, "Shift+I", *["ArrowRight"] * 5, "Shift+O", "g")
        expect(page.get_by_role("dialog")).to_contain_text("00:00.000 – 00:10.000. This replaces 1 cue")
        press(page, "Enter")
        expect(page.locator("#transcript")).to_contain_text("morning", timeout=60_000)
        expect(page.get_by_role("progressbar")).to_have_count(0)
        press(page, "Control+z")
        expect_cues(page, "Wrong words")
        page.goto("about:blank")


def test_it_plays_what_the_browser_alone_could_not(page, editing, tmp_path_factory):
    make_video(old := tmp_path_factory.mktemp("old") / "talk.avi", "-c:v", "ffv1", "-c:a", "pcm_s16le")
    editing(video=old)
    type_in(page, 2)
    expect(page.locator("#video")).to_have_js_property("currentTime", 5)
    expect(page.locator("#notice")).to_be_hidden()


def test_after_any_keys_the_page_shows_what_the_server_holds(page, editing):
    editing()
    keys = "Enter Escape Tab x Space s m , . < > q ArrowDown ArrowUp ArrowLeft Home Backspace Control+Enter"
    rng = random.Random(1)
    for _ in range(2):
        type_in(page, 1)
        for key in rng.choices([*keys.split(), "Alt+Shift+ArrowDown", "Control+z", "Control+y"], k=40):
            # Outside a cue, Tab would go on to the buttons.
            if key != "Tab" or page.locator("#field").count():
                press(page, key)
        press(page, "Escape")
        page.wait_for_function("() => !editor.outbox.waiting.length && !editor.field.isOpen")
        shown, held = page.evaluate(BOTH_SIDES)
        assert shown == held
        expect(page.locator("#trouble")).to_be_hidden()


def test_each_letter_typed_among_commands_arrives_once(page, editing):
    editing()
    page.evaluate(GATE)
    page.evaluate("gate.mode = 'slow'")
    keys = "Control+Enter Alt+ArrowUp Alt+ArrowDown Alt+Shift+ArrowUp Alt+Shift+ArrowDown Tab Shift+Tab Home"
    rng, letters = random.Random(1), "0123456789ACDEFGHIJKLMOPQRSUVXYZ"
    type_in(page, 2)
    for letter in letters:
        press(page, *rng.choices([*keys.split(), "ArrowLeft", "Control+ArrowLeft", "Space"], k=2), letter)
    press(page, "Escape")
    page.wait_for_function("() => !editor.outbox.waiting.length && !editor.field.isOpen")
    shown = "".join(page.locator("#transcript .text").all_text_contents()).replace(" ", "")
    assert sorted(char for char in shown if char in letters) == list(letters)
    assert "".join(char for char in shown if char not in letters) == "".join(" ".join(CUES).split())


def test_overlaps_and_late_cues_over_a_video_with_no_sound_and_a_timecode(page, tmp_path):
    make_video(video := tmp_path / "talk.webm", "-c:v", "libvpx", "-an", fps=25)
    cues = cue("Long speech", 1000, 5000), cue("Yes", 2000, 2600), cue("Too late, too fast", 20_000, 20_200)
    (path := tmp_path / "talk.srt").write_text(write("srt", *cues))
    with served(video, path, "en", start_timecode="01:00:00:00") as address:
        page.goto(address)
        expect(page.locator("#video")).to_have_js_property("videoWidth", 64, timeout=30_000)
        press(page, "ArrowDown", "ArrowDown", "r")
        expect(page.locator("#clock")).to_contain_text("1:00:02.599")
        expect(page.locator(".spoken")).to_have_text(["Long", "Yes"])
        expect(page.locator("#notice")).to_be_hidden()
        press(page, "Home")
        for index in range(page.locator("#issues .entry").count()):
            press(page, "n", "r")
            expect(page.locator("#issues .entry").nth(index)).to_have_attribute("aria-current", "true")
        expect(page.locator("#clock")).to_contain_text("1:00:20.199")
        page.goto("about:blank")


def test_a_late_answer_leaves_the_playhead_where_the_user_has_put_it(page, editing):
    editing()
    page.evaluate(GATE)
    press(page, "ArrowDown", "Delete", "End")
    page.evaluate("() => (gate.mode = 'open')")
    expect(page.locator("#remark")).to_contain_text("Deleted cue")
    assert page.evaluate("() => editor.review.player.time === content.duration")
