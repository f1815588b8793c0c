"""A board in QEMU, with its serial port on loopback and its monitor on a pipe."""

import json
import socket
import subprocess

from pysv.device.targets import BOARDS
from tests.device.common import require_program


class Qemu:
    def __init__(self, board, elf):
        require_program(BOARDS[board].qemu_command)
        with socket.create_server(("127.0.0.1", 0)) as server:
            self.port = f"socket://127.0.0.1:{server.getsockname()[1]}"
            serial = f"socket,id=link,fd={server.fileno()},server=on,wait=off,nodelay=on"
            options = f"-display none -qmp stdio -chardev {serial} -serial chardev:link"
            self._process = subprocess.Popen(
                [*BOARDS[board].qemu_command.split(), *options.split(), "-kernel", elf],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[server.fileno()],
                text=True,
            )
        self._execute("qmp_capabilities", "return")

    def _execute(self, command, expected_reply, **arguments):
        request = json.dumps({"execute": command, "arguments": arguments})
        print(request, file=self._process.stdin, flush=True)
        assert any(expected_reply in line for line in self._process.stdout)

    def read_memory(self, address, size, path):
        """`path` is a file for QEMU to write."""
        self._execute("memsave", '"return"', val=address, size=size, filename=str(path))
        return path.read_bytes()

    def reset(self):
        self._execute("system_reset", "RESET")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()
