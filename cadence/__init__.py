"""commit-cadence names what is still uncommitted. The names below are its whole public API, for sinks."""

TYPE_CHECKING = False  # Importing `typing` to learn this would slow every hook.
if TYPE_CHECKING:
    from cadence.disk import prune, read_toml, state_folder, write_toml
    from cadence.hookspecs import hookimpl
    from cadence.values import File, Line, Moment, Report
else:

    def __getattr__(name: str) -> object:
        """Import on first use, so that an event with nothing to do never pays for pluggy."""
        if name not in __all__:
            raise AttributeError(f"module 'cadence' has no attribute {name!r}")
        from cadence import disk, hookspecs, values

        return next(vars(module)[name] for module in (values, hookspecs, disk) if name in vars(module))


__all__ = ["File", "Line", "Moment", "Report", "hookimpl", "prune", "read_toml", "state_folder", "write_toml"]
