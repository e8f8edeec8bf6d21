import threading

import pytest

from captioner.core.clip import Recognition, Utterance
from captioner.pipeline.scheduler import Scheduler, Stopped, threads_per_call


@pytest.mark.parametrize(
    ("cores", "seconds", "threads"),
    [(1, 10, 1), (2, 10, 2), (2, 300, 1), (16, 10, 16), (16, 120, 4), (16, 3600, 2)],
)
def test_the_cores_are_shared_to_suit_the_job(cores, seconds, threads):
    assert threads_per_call(cores, seconds) == threads


def test_waiting_windows_are_decoded_together_and_each_gets_its_own_text():
    scheduler, batches, all_started = Scheduler(1), [], threading.Barrier(5)

    class Echo:
        def recognize(self, utterances):
            batches.append(len(utterances))
            return [Recognition(utterance.language) for utterance in utterances]

    def work(name):
        all_started.wait()
        return scheduler.recognize(echo, Utterance(None, name)).text

    def encode():
        all_started.wait()
        threading.Event().wait(0.5)

    echo = Echo()
    scheduler.submit(encode)
    assert list(scheduler.follow(work, "abcd")) == list("abcd")
    assert batches == [4]


def test_work_after_closing_stops():
    scheduler = Scheduler(1)
    scheduler.close()
    with pytest.raises(Stopped):
        scheduler.run(print)
