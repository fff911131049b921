"""One Ctrl-C or SIGTERM waits for the replies that are paid for. A second leaves at once."""

import os
import signal
import socket
import threading

import click

from emo_assets.errors import WORK_LEFT


def leave_on_second_interrupt() -> None:
    """Dagster replaces the signal's handler while it runs, but leaves its wake-up socket alone."""
    listening, waking = socket.socketpair()
    waking.setblocking(False)
    before = signal.set_wakeup_fd(waking.fileno())
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)

    def stop_listening() -> None:
        signal.signal(signal.SIGTERM, on_terminate)
        signal.set_wakeup_fd(before)
        waking.close()

    def listen() -> None:
        with listening:
            interrupts = (
                number
                for number in iter(lambda: listening.recv(1), b"")
                if number[0] in (signal.SIGINT, signal.SIGTERM)
            )
            if next(interrupts, None):
                os.write(
                    2, b"\nWaiting for the replies on their way. Ctrl-C again leaves at once.\n"
                )
            if next(interrupts, None):
                os.write(2, b"\nLeft. The calls that were on their way will be made again.\n")
                # Each step ends with this process.
                os._exit(WORK_LEFT)

    click.get_current_context().call_on_close(stop_listening)
    threading.Thread(target=listen, daemon=True).start()
