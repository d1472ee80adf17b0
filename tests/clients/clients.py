"""How each real client is pointed at the mock, trusted and run. `mw integrate` does all the rest."""

import json
import os
import subprocess
import time
from pathlib import Path

from mock_model import Call

KEY = "dummy-key-for-the-mock"
PROMPT = "Build the project and tell me what is wrong."
SERVER = "memorywhale"


def write(name, content):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2) + "\n")


def converse(argv, *steps):
    """Runs a program on a terminal. Each step waits for a text on the screen, then presses keys."""

    def tmux(*arguments):
        return subprocess.run(["tmux", *arguments], check=True, capture_output=True, text=True).stdout

    tmux("new", "-d", "-x", "130", "-y", "45", *argv)
    for text, *keys in steps:
        deadline = time.monotonic() + 90
        while text not in (screen := tmux("capture-pane", "-p")):
            assert time.monotonic() < deadline, f"{text!r} did not appear in:\n{screen}"
            time.sleep(0.2)
        print(screen.strip(), flush=True)
        for key in keys:
            # A dialog ignores the keys that come as it opens.
            time.sleep(1)
            tmux("send-keys", key)
    tmux("kill-server")


class Client:
    name = shell_tool = mcp_tool = ""
    arguments = ()
    # What its user does on the first start, if its hooks need that.
    trust = None

    @property
    def program(self):
        return f"{os.environ['CLIENTS']}/{self.name}/node_modules/.bin/{self.name}"

    def is_turn(self, body):
        return f'"{self.shell_tool}"' in json.dumps(body.get("tools", []))

    def shell(self, command):
        return Call(self.shell_tool, {"command": command, "description": "Run it"})

    def mcp(self, tool, **arguments):
        return Call(self.mcp_tool.format(tool), arguments)


class Claude(Client):
    name, shell_tool, mcp_tool = "claude", "Bash", f"mcp__{SERVER}__{{}}"
    arguments = ("-p", PROMPT, "--permission-mode", "default", "--allowedTools", f"Bash,mcp__{SERVER}")

    def configure(self, url):
        os.environ.update(ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY=KEY, DISABLE_TELEMETRY="1")
        os.environ.update(DISABLE_AUTOUPDATER="1", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1")


class Codex(Client):
    """Its default model is offered one tool, which takes JavaScript."""

    name = "codex"
    arguments = ("exec", "--sandbox", "workspace-write", PROMPT)

    def is_turn(self, body):
        return "exec_command" in json.dumps(body)

    def shell(self, command):
        return self._script("exec_command", {"cmd": command})

    def mcp(self, tool, **arguments):
        return self._script(f"mcp__{SERVER}__{tool}", arguments)

    def _script(self, tool, arguments):
        return Call("exec", f"text(await tools.{tool}({json.dumps(arguments)}));")

    def configure(self, url):
        os.environ.update(MOCK_API_KEY=KEY)
        write(
            ".codex/config.toml",
            'model_provider = "mock"\ncheck_for_update_on_startup = false\n'
            "[analytics]\nenabled = false\n[feedback]\nenabled = false\n"
            "[features]\nplugins = false\napps = false\ndaemon_updates = false\n"
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"\n'
            'env_key = "MOCK_API_KEY"\nwire_api = "responses"\n',
        )

    def trust(self):
        converse(
            [self.program],
            ("Trust this folder?", "Enter"),
            ("Hooks need review", "2", "Enter"),
            ("Ask Codex to do anything",),
        )


class Gemini(Client):
    name, shell_tool, mcp_tool = "gemini", "run_shell_command", f"mcp_{SERVER}_{{}}"
    arguments = ("-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-p", PROMPT)

    def configure(self, url):
        os.environ.update(GOOGLE_GEMINI_BASE_URL=url, GEMINI_API_KEY=KEY)
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        write(".gemini/settings.json", settings)

    def trust(self):
        converse([self.program, *self.arguments[:2]], ("Trust folder", "1"), ("Type your message",))


class Copilot(Client):
    name, shell_tool, mcp_tool = "copilot", "bash", f"{SERVER}-{{}}"
    arguments = ("-p", PROMPT, "--allow-all-tools")

    def configure(self, url):
        os.environ.update(COPILOT_OFFLINE="true", COPILOT_AUTO_UPDATE="false", COPILOT_MODEL="mock-model")
        os.environ.update(COPILOT_PROVIDER_BASE_URL=f"{url}/v1", COPILOT_PROVIDER_API_KEY=KEY)


class OpenCode(Client):
    name, shell_tool, mcp_tool = "opencode", "bash", f"{SERVER}_{{}}"
    arguments = ("run", PROMPT)

    def configure(self, url):
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
            os.environ[f"OPENCODE_DISABLE_{feature}"] = "1"
        os.environ.update(npm_config_offline="true")
        mock = {"npm": "@ai-sdk/openai-compatible", "models": {"mock-model": {}}}
        mock["options"] = {"baseURL": f"{url}/v1", "apiKey": KEY}
        settings = {"autoupdate": False, "share": "disabled", "model": "mock/mock-model"}
        write(".config/opencode/opencode.json", settings | {"provider": {"mock": mock}})


class Pi(Client):
    name, shell_tool, mcp_tool = "pi", "bash", f"mcp__{SERVER}__{{}}"
    arguments = ("--provider", "mock", "--model", "mock-model", "-p", PROMPT)

    def shell(self, command):
        return Call(self.shell_tool, {"command": command})

    def configure(self, url):
        os.environ.update(PI_OFFLINE="1", PI_TELEMETRY="0", PI_SKIP_VERSION_CHECK="1")
        mock = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY}
        write(".pi/agent/models.json", {"providers": {"mock": mock | {"models": [{"id": "mock-model"}]}}})


CLIENTS = {each.name: each for each in (Claude, Codex, Gemini, Copilot, OpenCode, Pi)}
