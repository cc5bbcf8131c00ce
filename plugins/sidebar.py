"""Shows the person's line in the sidebar's stream, while that is open on a screen."""

from cadence import Line, Report, hookimpl


@hookimpl
def cadence_show(report: Report, sidebar_open: bool) -> Line | None:
    # A fault has no closing line to clear it, so it is left to the transcript.
    if sidebar_open and report.kind != "fault":
        return Line(report.text, "sidebar", "green" if report.kind == "clean" else "red")
    return None
