def chat() -> None:
    """Run the chat connections alone, on REDIS_URL."""
    from ringi.adapters.chat import ChatService
    from ringi.cli.services import run_alone
    from ringi.cli.summary import platforms

    run_alone("chat", ChatService, lambda settings: f"Chat: {platforms(settings)}.")
