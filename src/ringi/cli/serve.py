from contextlib import suppress

from ringi.cli.failure import Failure

BANNER = """\
Ringi is running at {address}

  Sign in   {link}
            (works once; `{ringi} login` prints another)
  Chat      {platforms}
  Reviewer  {reviewer}
  Bot       {bot}{shell}
  Data      {data}

Next, in another terminal:  {ringi} run -- touch hello.txt
Ctrl-C stops Ringi. Open cards are kept."""


def serve() -> None:
    """Run everything on this machine. Starts its own Redis unless REDIS_URL is set."""
    from ringi.cli.services import stop_on_signals

    stop_on_signals()
    with suppress(KeyboardInterrupt):
        _serve()
    print("Ringi has stopped.")


def _serve() -> None:
    from ringi.adapters.chat import ChatService
    from ringi.adapters.web.server import WebServer
    from ringi.bot.access.identity import LOCAL_OWNER
    from ringi.bot.access.signin import SignIn
    from ringi.bot.store.locks import locked
    from ringi.cli import summary
    from ringi.cli.services import started, wait_for_stop, with_port
    from ringi.cli.startup import local_settings, open_core
    from ringi.config.keys import write_note
    from ringi.config.sources import ADDRESS_FILE, API_KEY_FILE, local_url
    from ringi.diagnosis.presence import Presence
    from ringi.workers.pool import WorkerPool

    settings = with_port(local_settings())
    home = settings.home
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        only_server = locked(home / "serve.lock", wait=False)
    except BlockingIOError:
        raise Failure(f"Ringi is already running on {home}. Stop it, or set another RINGI_HOME.") from None
    # Before the port opens, so that whoever sees it answer finds the key.
    assert settings.api_key
    write_note(home, API_KEY_FILE, settings.api_key.get_secret_value())
    write_note(home, ADDRESS_FILE, local_url(settings.host, settings.port))
    with (
        only_server,
        open_core(settings) as core,
        started(WebServer(core), WorkerPool(core), ChatService(core), Presence(settings, core.store)),
    ):
        banner = BANNER.format(
            address=settings.base_url,
            link=SignIn(core.store, core.settings).link(LOCAL_OWNER),
            platforms=summary.platforms(settings),
            reviewer=summary.reviewer(settings),
            bot=settings.bot_model or "none (set RINGI_BOT_MODEL to chat with Ringi itself)",
            shell=f"\n  Shell     {summary.shells(settings)}" if settings.bot_model else "",
            data="in the Redis at REDIS_URL" if settings.redis_url else home,
            ringi=summary.own_command(),
        )
        print(banner, flush=True)
        wait_for_stop()
