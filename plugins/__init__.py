"""The built-in sinks. They use only the public `cadence` API, as any other sink does."""
