"""Real servers and a faulty network, all on loopback."""

import json
import random
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import urlopen

from tests.support.commands import need, wait_for


def free_port():
    """Below the kernel's own range, so that no client takes it while its server is down."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", random.randrange(12000, 32000, 2)))
            return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Programs:
    """Owns a folder and some processes."""

    def __init__(self):
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)
        self.folder.chmod(0o777)
        self.port = free_port()
        self._processes = []

    def spawn(self, *command, stdout=subprocess.DEVNULL):
        # They die with the test run, however that ends.
        guarded = [need("setpriv"), "--pdeathsig", "KILL", *map(str, command)]
        process = subprocess.Popen(
            guarded, stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.DEVNULL, cwd=self.folder
        )
        self._processes.append(process)
        return process

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        for process in self._processes:
            process.kill()
            process.wait()
        self._scratch.cleanup()


class Mosquitto(Programs):
    def __init__(self, settings="allow_anonymous true", *, running=True):
        super().__init__()
        self.uri = f"mqtt://127.0.0.1:{self.port}"
        self._program = need("mosquitto")
        (self.folder / "conf").write_text(
            f"user root\npersistence true\npersistence_location {self.folder}/\nmax_queued_messages 0\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
        )
        if running:
            self.start()

    def start(self):
        self.process = self.spawn(self._program, "-c", self.folder / "conf")
        wait_for(lambda: is_listening(self.port))

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def subscribe(self, *options):
        return Subscriber(self, options)

    def client(self, program, *options):
        return [need(program), "-h", "127.0.0.1", "-p", str(self.port), *map(str, options)]

    def retained(self, topic):
        command = self.client("mosquitto_sub", "-t", topic, "-C", 1, "-W", 1, "--retained-only")
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()

    def publish(self, topic, payload, *options):
        subprocess.run(self.client("mosquitto_pub", "-q", 1, "-t", topic, "-s", *options), input=payload, check=True)


class Subscriber:
    """`mosquitto_sub`, with a session that outlives the broker's restarts."""

    def __init__(self, broker, options):
        name = f"reader{random.getrandbits(32)}"
        self._path = broker.folder / name
        broker.publish("ready", b"{}", "-r", *options)
        with self._path.open("wb") as out:
            command = broker.client("mosquitto_sub", "-t", "#", "-q", 1, "-c", "-i", name, "-F", "%t\t%p", *options)
            broker.spawn(*command, stdout=out)
        wait_for(self.messages)

    def messages(self):
        return [line.partition("\t")[::2] for line in self._path.read_text(errors="replace").split("\n")[:-1]]

    def records(self, part="/results/"):
        return [json.loads(payload) for topic, payload in self.messages() if part in topic]


class RtspServer(Programs):
    def __init__(self, *, transports="tcp", password=None, certificate=None):
        super().__init__()
        self.uri = f"rtsp://127.0.0.1:{self.port}/cam"
        self._transport = transports
        reader = {"user": "viewer", "pass": password} if password else {"user": "any"}
        udp = free_port()
        settings = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": [transports],
            "rtpAddress": f"127.0.0.1:{udp}",
            "rtcpAddress": f"127.0.0.1:{udp + 1}",
            "readTimeout": "60s",
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                reader | {"permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        if certificate:
            address = f"127.0.0.1:{free_port()}"
            self.tls_uri = f"rtsps://{address}/cam"
            settings |= {"rtspEncryption": "optional", "rtspsAddress": address}
            settings |= {"rtspServerCert": str(certificate), "rtspServerKey": str(certificate.with_suffix(".key"))}
        (self.folder / "conf.yml").write_text(json.dumps(settings))
        self._log = self.folder / "log"
        with self._log.open("wb") as log:
            self.spawn(need("mediamtx"), "conf.yml", stdout=log)
        wait_for(lambda: is_listening(self.port))

    def play(self, clip, path="cam"):
        """Loops an H.264 clip at its own speed."""
        before = self._log.read_text().count("is publishing")
        process = self.spawn(
            *(need("ffmpeg"), "-re", "-stream_loop", "-1", "-i", Path(clip).absolute(), "-c", "copy", "-f", "rtsp"),
            *("-rtsp_transport", self._transport, f"rtsp://127.0.0.1:{self.port}/{path}"),
        )
        wait_for(lambda: self._log.read_text().count("is publishing") > before)
        return process


class NtfyServer(Programs):
    def __init__(self, *settings, attachments=True, running=True):
        super().__init__()
        self._base = f"http://127.0.0.1:{self.port}"
        self.uri, self._program = f"{self._base}/alerts", need("ntfy")
        lines = [f"listen-http: 127.0.0.1:{self.port}", f"base-url: {self._base}", *settings]
        (self.folder / "conf.yml").write_text(
            "\n".join(lines + [f"attachment-cache-dir: {self.folder}/files"] * attachments)
        )
        if running:
            self.start()

    def start(self):
        self.spawn(self._program, "serve", "--config", "conf.yml")
        wait_for(lambda: is_listening(self.port))

    def messages(self):
        with urlopen(f"{self.uri}/json?poll=1") as answer:
            return [json.loads(line) for line in answer]

    def picture(self, message):
        with urlopen(message["attachment"]["url"]) as answer:
            return answer.read()


class TcpServer:
    """Accepts connections and hands each to `serve`, which here says nothing at all."""

    def __init__(self):
        self.port = free_port()
        self.connections = []
        self.accepted = 0
        self._listener = socket.create_server(("127.0.0.1", self.port))
        threading.Thread(target=self._accept, daemon=True).start()

    def serve(self, client):
        pass

    def cut(self):
        while self.connections:
            with self.connections.pop() as connection, suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.accepted += 1
                self.connections.append(client)
                threading.Thread(target=self._serve_quietly, args=[client], daemon=True).start()

    def _serve_quietly(self, client):
        with suppress(OSError):
            self.serve(client)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()


class Relay(TcpServer):
    """Passes bytes to a port and back, while `flowing` is set and `refusing` is not."""

    def __init__(self, port):
        self._target = port
        self.flowing, self.refusing = threading.Event(), False
        self.flowing.set()
        self.lets_through = lambda data: True
        self._forsaken = set()
        super().__init__()

    def serve(self, client):
        if self.refusing:
            client.close()
            return
        server = socket.create_connection(("127.0.0.1", self._target))
        self.connections.append(server)
        threading.Thread(target=self._pump, args=[server, client], daemon=True).start()
        self._pump(client, server)

    def forsake(self):
        """New connections work, and the present ones stay open and silent."""
        self._forsaken = set(self.connections)
        self.flowing.set()

    def _pump(self, source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.flowing.wait()
                if self.lets_through(data) and source not in self._forsaken:
                    target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)


class MuteBroker(TcpServer):
    """Sends CONNACK and nothing else."""

    def serve(self, client):
        version_5 = b"MQTT\x05" in client.recv(4096)
        client.sendall(b"\x20\x03\0\0\0" if version_5 else b"\x20\x02\0\0")


class WebServer:
    """`answer(request)` returns a status, headers and a body, or an iterator of the body's parts."""

    def __init__(self, answer):
        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, headers, body = answer(self)
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} if isinstance(body, bytes) else {}).items():
                    self.send_header(name, headers.pop(name, value))
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                with suppress(OSError):
                    for part in [] if self.command == "HEAD" else [body] if isinstance(body, bytes) else body:
                        self.wfile.write(part)

            do_GET = do_HEAD = do_POST = do_PUT = handle_any

            def log_message(self, *arguments):
                pass

        self.port = free_port()
        self.uri = f"http://127.0.0.1:{self.port}"
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._server.shutdown()
        self._server.server_close()


class Systemd:
    """Listens where systemd would."""

    def __init__(self):
        name = f"edgeinfer-test-{random.getrandbits(64)}"
        self.env = {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "2000000"}
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(f"\0{name}")
        self._socket.settimeout(0.1)
        self.heard = []
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        with suppress(OSError):
            while True:
                with suppress(TimeoutError):
                    self.heard += self._socket.recv(4096).decode().splitlines()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._socket.close()
