"""A real Ollama server with a real, tiny model. As a script, it imports the downloaded weights."""

import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.rig.world import CACHE, eventually

PROGRAM, WEIGHTS, MODELS = CACHE / "bin" / "ollama", CACHE / "smollm2", CACHE / "models"
READY = MODELS / "ready"
MODEL, MODEL_WITH_TOOLS = "smollm2:360m", "smollm2:tools"
TURNS = "{{- range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}%s<|im_end|>\n{{ end }}<|im_start|>assistant\n"
TOOLS = (
    "{{- if .Tools }}<|im_start|>system\nTools: {{ range .Tools }}{{ .Function.Name }} {{ end }}<|im_end|>\n{{ end }}"
)
CALLS = '{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}"}</tool_call>{{ end }}'
# One thread is far quicker than two on a busy machine.
PARAMETERS = ['stop "<|im_end|>"', 'stop "<|im_start|>"', "num_thread 1", "temperature 0", "repeat_penalty 1.15"]


@contextmanager
def serve() -> Iterator[dict[str, str]]:
    """Yields the environment in which the `ollama` program reaches the server."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()

    def is_up() -> bool:
        with socket.socket() as client:
            return client.connect_ex(address) == 0

    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": "/usr/bin:/bin", "OLLAMA_MODELS": str(MODELS), "OLLAMA_NO_CLOUD": "1"}
        env |= {"OLLAMA_HOST": f"127.0.0.1:{address[1]}", "OLLAMA_NOPRUNE": "1"}
        quiet = subprocess.DEVNULL
        with subprocess.Popen([PROGRAM.resolve(), "serve"], env=env, stdout=quiet, stderr=quiet) as server:
            try:
                eventually(is_up)
                yield env
            finally:
                server.terminate()


def import_models() -> None:
    recipes = [(MODEL, WEIGHTS, TURNS % "", ["-q", "q8_0"]), (MODEL_WITH_TOOLS, MODEL, TOOLS + TURNS % CALLS, [])]
    with serve() as env:
        file = Path(env["HOME"], "Modelfile")
        for name, source, template, flags in recipes:
            file.write_text("\nPARAMETER ".join([f'FROM {source}\nTEMPLATE """{template}"""', *PARAMETERS]))
            subprocess.run([PROGRAM, "create", name, "-f", file, *flags], env=env, check=True, capture_output=True)
    READY.touch()


if __name__ == "__main__":
    import_models()
