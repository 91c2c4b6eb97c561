"""JupyterLab on the loopback address, driven in Chromium. The tests, the benchmark and the screenshots use it."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000
CHROMIUM_FLAGS = "--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"
SERVER_FLAGS = (
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.news_url=",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
)
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
}


@contextmanager
def chromium():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    assert path, "install Chromium, or set CHROMIUM to its path"
    expect.set_options(timeout=PATIENCE_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS) as found,
    ):
        yield found


@contextmanager
def serve(folder):
    """Gives the server's address and token. All its state lies in the folder."""
    state = folder / ".jupyter"
    for name, settings in SETTINGS.items():
        path = state / "lab/user-settings/@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    names = "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"
    command = [sys.executable, "-m", "jupyterlab", *SERVER_FLAGS]
    with (state / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=os.environ | dict.fromkeys(names, str(state)), stderr=log)
    try:
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while not (state / f"jpserver-{server.pid}-open.html").exists():
            assert server.poll() is None and time.monotonic() < deadline, (state / "log").read_text()
            time.sleep(0.1)
        info = json.loads((state / f"jpserver-{server.pid}.json").read_text())
        yield info["url"], info["token"]
    finally:
        server.terminate()
        server.wait()


class Notebook:
    """One notebook in one tab. `requests` are the addresses that the page asked for, and `errors` what it threw."""

    def __init__(self, browser, address, path, **page_options):
        self.page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}} | page_options)
        self.page.set_default_timeout(PATIENCE_MS)
        (self.url, self._token), self.requests, self.errors = address, [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        self.open(path)

    def open(self, path):
        self.path = path
        self.page.goto(f"{self.url}lab/tree/{self.path.name}?token={self._token}&reset")
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        self._with_panel("await jupyterapp.restored; jupyterapp.shell.collapseLeft()")

    def _with_panel(self, script, argument=None):
        return self.page.evaluate(
            f"async (x) => {{ const panel = jupyterapp.shell.currentWidget; {script} }}", argument
        )

    def cell(self, number):
        return self.page.locator(".jp-Notebook .jp-Cell").nth(number)

    def run(self, source):
        """Run a new cell at the end, and give its outputs."""
        number = self._with_panel(
            """const { content } = panel, last = content.widgets.length;
            content.model.sharedModel.insertCell(last, { cell_type: "code", source: x, metadata: { trusted: true } });
            content.activeCellIndex = last;
            await content.widgets[last].ready;
            await jupyterapp.commands.execute("notebook:run-cell");
            return last;""",
            source,
        )
        return self.cell(number).locator(".jp-OutputArea")

    def show(self, source):
        """Run a cell, and give its view once that is alive."""
        outputs = self.run(source)
        outputs.locator(
            ".nw .panel.shown, .nw .switch, [data-mime-type*=stderr], [data-mime-type*=error]"
        ).first.wait_for()
        assert outputs.locator(".nw").count(), outputs.inner_text()
        return outputs.locator(".nw")

    def output_of(self, source):
        """Run a cell, and give its text and errors from the model. The page paints them some frames later."""
        self.run(source)
        outputs = self._with_panel("return panel.content.widgets.at(-1).model.outputs.toJSON()")
        return "".join(output.get("text") or json.dumps(output) for output in outputs)

    def printed(self, expression):
        return self.output_of(f"print({expression})").strip()

    def set_theme(self, name):
        self.page.evaluate("(theme) => jupyterapp.commands.execute('apputils:change-theme', { theme })", name)
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", name)
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def command(self, name):
        self._with_panel("await jupyterapp.commands.execute(x)", name)

    def is_trusted(self, cell):
        return self._with_panel("return panel.model.cells.get(x).trusted", cell)

    def save(self):
        self._with_panel("await panel.context.save()")

    def shut_down(self):
        self._with_panel("await panel.sessionContext.shutdown()")


def open_tab(view, name):
    view.locator(f"[data-tab={name}]").click()
    panel = view.locator(f"[data-panel={name}]")
    expect(view).to_have_attribute("aria-busy", "false")
    return panel


def write_empty_notebook(path):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(nbformat.v4.new_notebook(metadata={"kernelspec": kernel}), path)
    return path
