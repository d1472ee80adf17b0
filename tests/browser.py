"""Real Chromium. A module that uses the `tab` fixture sets `pytestmark = IN_BROWSER`."""

import os
import shutil

import pytest

IN_BROWSER = pytest.mark.xdist_group("chromium")


def launch(playwright):
    is_root = os.geteuid() == 0
    return playwright.chromium.launch(
        executable_path=shutil.which("chromium"),
        # Chromium's sandbox does not start as root.
        chromium_sandbox=not is_root,
        args=["--disable-gpu", "--disable-quic"],
    )


class Tab:
    """`page` is playwright's. `faults` has every script error, dialog, CSP refusal and foreign request."""

    def __init__(self, browser, **options):
        self.context = browser.new_context(**options)
        self.page, self.faults = self.context.new_page(), []
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        self.page.on("console", self._logged)
        self.page.on("request", self._requested)

    def _logged(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def _requested(self, request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "data:")):
            self.faults.append(request.url)
