def web() -> None:
    """Run the API and the web inbox alone, on REDIS_URL."""
    from ringi.adapters.web.server import WebServer
    from ringi.cli.services import run_alone

    run_alone("web", WebServer, lambda settings: f"Listening on {settings.host}:{settings.port}.")
