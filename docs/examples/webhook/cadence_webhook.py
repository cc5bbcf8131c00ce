"""Posts each report as JSON to the address in CADENCE_WEBHOOK_URL."""

import json
import os
from dataclasses import asdict

from cadence import Report, hookimpl


@hookimpl
def cadence_report(report: Report) -> None:
    if url := os.environ.get("CADENCE_WEBHOOK_URL"):
        from urllib.request import Request, urlopen  # Slow to import, and every command hook imports every sink.

        body = json.dumps(asdict(report)).encode()
        urlopen(Request(url, body, {"Content-Type": "application/json"}), timeout=4).close()
