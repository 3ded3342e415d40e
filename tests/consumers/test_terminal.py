import os
import pty
import signal
import subprocess
import termios

from harness import BIN, FORMATS, Run


def test_a_terminal_shows_progress_and_ctrl_c_leaves_no_file(tmp_path):
    run = Run(tmp_path).record([], "storm", "1", "300000")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    export = subprocess.Popen(
        [BIN / "rocscope", "export", run.spools, "-d", tmp_path / "out", "-f", *FORMATS],
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(terminal)
    shown = b""
    while b"rocscope: writing" not in shown:
        shown += os.read(screen, 4096)
    export.send_signal(signal.SIGINT)
    assert export.wait(timeout=60) == -signal.SIGINT
    assert list(tmp_path.glob("out/*")) == []
    os.close(screen)
