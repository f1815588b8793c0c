"""The serial engine through an RFC 2217 server on loopback, in front of a simulated board."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import serial
from serial.rfc2217 import PortManager

from pysv.device.engine import LinkSession
from tests.device.common import TAKES, enroll_and_verify, run_on_host


def serve_one_client(server, simulator):
    with server.accept()[0] as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        writer = SimpleNamespace(write=connection.sendall)
        manager = PortManager(serial.serial_for_url("loop://"), writer)  # It holds the settings.
        while data := connection.recv(4096):
            simulator.write(b"".join(manager.filter(data)))
            connection.sendall(b"".join(manager.escape(simulator.read())))


def test_an_rfc2217_port_gives_the_desktop_results(simulator, lite):
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        server.settimeout(5)
        pool.submit(serve_one_client, server, simulator)
        url = f"rfc2217://127.0.0.1:{server.getsockname()[1]}"
        with closing(LinkSession(lite, url)) as session:
            actual = enroll_and_verify(session, TAKES[:1], ["owner-4"])
    assert actual == run_on_host(enroll_and_verify, lite, TAKES[:1], ["owner-4"])
