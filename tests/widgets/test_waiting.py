"""While one view works, the others answer, and Stop ends the work."""

import threading
from queue import Queue

import newir
from newir.explain import tracked
from newir_widgets.widget import Window
from viewing import act, built, find, text_of

PATIENCE = 60


class Reader:
    def __init__(self, view):
        self.window, self.patches, self.serial = Window(view._answer), Queue(), 0
        self.window.send = self.patches.put

    def send(self, *action):
        self.serial += 1
        self.window._receive(None, {"action": action, "serial": self.serial}, ())
        return self.serial

    def wait(self, serial, is_progress=False):
        while True:
            patch = self.patches.get(timeout=PATIENCE)
            if patch["serial"] == serial and ("progress" in patch) == is_progress:
                return patch


def test_other_views_answer_while_one_works_and_stop_ends_it():
    may_end = threading.Event()

    def endless_pass(program):
        for _ in tracked(iter(lambda: may_end.wait(0.01), True), "my pass", 0):
            pass

    view = newir.show(built(newir.exp, x=[2]), "program", passes=[endless_pass])
    reader = Reader(view)
    try:
        kernels = reader.send("kernels", "show")
        assert "my pass" in reader.wait(kernels, True)["progress"]
        assert "wait for other work" in reader.wait(reader.send("passes", "show"), True)["progress"]
        assert "pd_op.exp" in reader.wait(reader.send("workbench", "select", "1"))["inspector"]
        assert reader.wait(reader.send("program", "show"))["filled"] == "program"
        assert view.selected.name == "pd_op.exp"
        assert "pd_op.exp" in str(view)

        reader.window._receive(None, {}, ())
        assert reader.wait(kernels) == {"serial": kernels}
        may_end.set()
        assert "exp" in reader.wait(reader.send("kernels", "show"))["kernels.side"]
    finally:
        reader.window.close()


def test_the_passes_show_before_their_numbers_are_checked(model, feed):
    view = newir.show(model, feed=feed)
    patch = act(view, "passes", "show")
    assert find(patch["passes.tools"], "stage")
    assert not find(patch["passes.tools"], "verdict")
    patch = act(view, *act(view, *patch["then"])["then"])
    assert "No pass changes the answer" in text_of(patch["passes.tools"])
    assert "then" not in patch
