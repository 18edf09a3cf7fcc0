"""The log that a script may ask for."""

import logging
import time

logger = logging.getLogger("ksweep")


def start_log(kernel_name: str, level: int | None) -> None:
    if level:
        logging.basicConfig(
            filename=f"{kernel_name}{time.strftime('%Y%m%d-%H:%M:%S')}.log", level=level
        )
