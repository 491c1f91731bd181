"""A PostgreSQL server of the test's own, from Debian's binaries, on a free loopback port."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psycopg

PASSWORD = "hub-pass-7731"
_OWNER = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root


class Server:
    def __init__(self, folder):
        self._folder = folder
        self._bin = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name))
        self._databases = count()
        self._process = None
        self.port = _free_port()
        (folder / "password").write_text(PASSWORD)
        for path in (folder, folder / "password") if _OWNER else ():
            shutil.chown(path, _OWNER)
        options = ["-D", "data", "-U", "lorelog", "-A", "scram-sha-256", "--pwfile=password", "--no-sync", "--locale=C"]
        assert self._spawn("initdb", *options, "-E", "UTF8").wait() == 0, self._log()

    def url(self, database="postgres"):
        return f"postgresql://lorelog:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty database."""
        name = f"hub{next(self._databases)}"
        query(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        self._process = self._spawn("postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "")
        self._wait_for(self._process, self.url())

    @contextmanager
    def pooled(self):
        """The URL of PgBouncer before this server, in transaction mode, with one connection for all its clients."""
        port = _free_port()
        (self._folder / "users").write_text(f'"lorelog" "{PASSWORD}"\n')
        (self._folder / "pooler.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        pooler = self._spawn("/usr/sbin/pgbouncer", "pooler.ini")
        try:
            url = self.url().replace(f":{self.port}/", f":{port}/")
            self._wait_for(pooler, url)
            yield url
        finally:
            pooler.kill()
            pooler.wait()

    def _wait_for(self, process, url):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and process.poll() is None:
            with suppress(psycopg.OperationalError):
                query(url, "SELECT 1")
                return
            time.sleep(0.05)
        raise AssertionError(self._log())

    def kill(self):
        """As a power cut would: the server and each of its children, with no chance to tidy up."""
        server = self._process.pid
        os.kill(server, signal.SIGSTOP)
        children = [int(pid) for pid in Path(f"/proc/{server}/task/{server}/children").read_text().split()]
        for pid in (*children, server):
            os.kill(pid, signal.SIGKILL)
        self._process.wait()
        time.sleep(0.3)  # for the children to let go of the shared memory

    def stop(self):
        if self._process and self._process.poll() is None:
            self._process.send_signal(signal.SIGINT)
            self._process.wait()

    def _spawn(self, program, *arguments):
        with (self._folder / "log").open("a") as log:
            command = [self._bin / program, *arguments]
            return subprocess.Popen(command, cwd=self._folder, user=_OWNER, env={}, stdout=log, stderr=log)

    def _log(self):
        return (self._folder / "log").read_text()


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def query(url, sql):
    with psycopg.connect(url, autocommit=True) as db:
        cursor = db.execute(sql)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def running():
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()
