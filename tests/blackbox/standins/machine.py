"""What a provider would rent out: commands really run in it, and files really land."""

import contextlib
import marshal
import os
import signal
import socket
import subprocess
import tempfile
from collections import namedtuple
from pathlib import Path

from wire import DEADLINE

Result = namedtuple("Result", "status stdout stderr")

# The machine's first process. A request brings a command's three files, and a pipe for its status.
AGENT = """
import _signal, _socket, marshal, os
link = _socket.socket(fileno=0)
_signal.signal(_signal.SIGCHLD, _signal.SIG_IGN)
while (request := link.recvmsg(1 << 20, 64, _socket.MSG_CMSG_CLOEXEC))[0]:
    argv, env, cwd = marshal.loads(request[0])
    files = memoryview(request[1][0][2]).cast("i").tolist()
    if os.fork() == 0:
        _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
        if os.fork() == 0:
            try:
                for number in range(3):
                    os.dup2(files[number], number)
                _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)
                os.chdir(cwd)
                os.execvpe(argv[0], argv, env)
            except OSError as error:
                os.write(2, f"{argv[0]}: {error.strerror}".encode())
            os._exit(127)
        status = os.waitstatus_to_exitcode(os.wait()[1])
        os.write(files[3], b"%d" % (status if status >= 0 else 128 - status))
        os._exit(0)
    for each in files:
        os.close(each)
"""


class Machine:
    """It shares the test's network and sees its system directories, but none of its other files."""

    as_root = False  # Only root can have one so.

    def __init__(self, root, name, env=None, **details):
        self.root, self.name = Path(root), name
        self.details = details  # Whatever its stand-in wants to remember.
        self.env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": "/home/user"} | (env or {})
        for folder in ("tmp", "home/user"):
            (self.root / folder).mkdir(parents=True)
        (self.root / "tmp").chmod(0o1777)
        user = [] if self.as_root else ["--unshare-user", "--uid", "1000", "--gid", "1000",
                                        "--cap-drop", "ALL"]
        view = ["--bind", self.root, "/", "--proc", "/proc", "--dev", "/dev"]
        for path in map(Path, ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64")):
            if path.is_symlink():
                view += ["--symlink", os.readlink(path), path]
            elif path.exists():
                view += ["--ro-bind", path, path]
        self._link, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen(
                ["bwrap", *user, "--unshare-pid", "--as-pid-1", *view,
                 "/usr/bin/python3", "-IS", "-c", AGENT],
                stdin=theirs, env={"PATH": os.environ["PATH"]})

    @property
    def alive(self):
        return self._process.poll() is None

    def path(self, inside):
        """Where the test finds one of its files."""
        return self.root / inside.lstrip("/")

    def put(self, path, content):
        self.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path(path).write_bytes(content)

    def run(self, argv, env=None, cwd=None, stdin=b""):
        """Waits for the command, but not for what it leaves running. Text is run by `sh`."""
        argv = ["sh", "-c", argv] if isinstance(argv, str) else list(argv)
        request = marshal.dumps((argv, self.env | dict(env or {}), cwd or "/"))
        with contextlib.ExitStack() as stack:
            files = [stack.enter_context(tempfile.TemporaryFile(buffering=0)) for _ in range(3)]
            files[0].write(stdin)
            files[0].seek(0)
            ours, theirs = map(stack.enter_context, socket.socketpair())
            with theirs, contextlib.suppress(OSError):
                socket.send_fds(self._link, [request], [f.fileno() for f in (*files, theirs)])
            status = int(ours.recv(16) or 128 + signal.SIGKILL)
            return Result(status, *(os.pread(f.fileno(), 64 << 20, 0) for f in files[1:]))

    def kill(self):
        """Returns once none of its processes is left: they end with the first."""
        with contextlib.suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)
        self._process.wait(DEADLINE)
        self._link.close()
