"""Shows the person's line in the transcript, when no other sink has taken it."""

from cadence import Line, Report, hookimpl


@hookimpl(trylast=True)
def cadence_show(report: Report) -> Line:
    return Line(report.text, "transcript")
