"""Sends the note to the model. With this sink disabled, only the person is told."""

from cadence import Report, hookimpl


@hookimpl(trylast=True)
def cadence_note(report: Report) -> str:
    return report.text
