"""Has urllib, requests, httpx, curl and fetch send a secret to a TLS server on loopback.

Then the host's own curl and Python do the same from the jail.

Usage: over_tls.py SKILLCELL
"""

import json
import os
import ssl
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

seen = []


class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        seen.append(self.headers["Authorization"])
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.send_response(307 if self.path == "/moved" else 200)
        self.send_header("Location", "/")
        self.send_header("Set-Cookie", "seen=yes")
        self.send_header("Content-Type", "application/json")
        reply = json.dumps({"body": body, "authorization": seen[-1]}).encode()
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *args):
        pass


with tempfile.TemporaryDirectory() as folder:
    key, certificate = f"{folder}/key", f"{folder}/certificate"
    openssl = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    options = ["-addext", "basicConstraints=CA:FALSE", "-keyout", key, "-out", certificate]
    subprocess.run([*openssl.split(), *options], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Echo)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    host = f"127.0.0.1:{server.server_port}"
    command = [sys.argv[1], "run", "--allow-net", host, "--secret", f"TOKEN@{host}", Path(__file__).with_name("skill")]

    def run(**env):
        env = {**os.environ, "TOKEN": "the-real-token", **env}
        return subprocess.run(
            [*command, "clients.py", "--", f"https://{host}/"], env=env, capture_output=True, text=True
        )

    # This also installs the packages, while the machine's own certificates are in force.
    untrusted = run()
    assert untrusted.returncode == 1 and "certificate" in untrusted.stderr and not seen, untrusted.stderr
    # The later runs start from a snapshot with the packages imported.
    for _ in range(3):
        trusted = run(SSL_CERT_FILE=certificate)
        assert (trusted.returncode, trusted.stdout) == (0, "refused\nrefused\n"), trusted.stderr

    jailed = [sys.argv[1], "exec", "--native", "--allow-run", "curl", *command[2:6]]
    post = f'-H "Authorization: Bearer $TOKEN" https://{host}/'
    urlopen = (
        "import os, urllib.request as u; login = {'Authorization': 'Bearer ' + os.environ['TOKEN']}; "
        f"print(u.urlopen(u.Request('https://{host}/', b'x', login)).read().decode())"
    )
    for line in [
        f"python3 -c 'import subprocess, sys; subprocess.run(sys.argv[1:])' curl -sS -d x {post}",
        f"python3 -c 'import subprocess, sys; subprocess.run(sys.argv[1:], input=b\"x\")' curl -sS -XPOST -T- {post}",
        f'python3 -c "{urlopen}"',
    ]:
        env = {**os.environ, "TOKEN": "the-real-token", "SSL_CERT_FILE": certificate}
        ran = subprocess.run([*jailed, line], env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert '"body": "x", "authorization": "Bearer skillcell-secret-' in ran.stdout, (line, ran.stdout, ran.stderr)
    assert set(seen) == {"Bearer the-real-token"}
    print(f"{len(seen)} requests over TLS carried the secret, and the script never saw it")
