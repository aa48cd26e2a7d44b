"""What the many servers of one test process share, since each would take long to work it out."""

from sqlalchemy import Engine, event

_routes = []


def share_routes(app):
    """FastAPI analyses a route at its first request. Routes keep nothing of their application."""
    if not _routes:
        _routes.extend(app.routes)
    app.router.routes[:] = _routes


class _CompiledStatements(dict):
    """SQLAlchemy keys a statement by its engine's own dialect. Here the dialect's name counts."""

    def get(self, key):
        dialect, *statement = key
        return super().get((dialect.name, *statement))

    def __setitem__(self, key, compiled):
        dialect, *statement = key
        super().__setitem__((dialect.name, *statement), compiled)


def share_compiled_statements():
    statements = _CompiledStatements()

    @event.listens_for(Engine, "engine_connect")
    def use(connection):
        connection.execution_options(compiled_cache=statements)
