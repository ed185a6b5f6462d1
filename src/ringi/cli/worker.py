def worker() -> None:
    """Run the reviews, the timers and the bot alone, on REDIS_URL."""
    from ringi.cli.services import run_alone
    from ringi.cli.summary import reviewer, shells
    from ringi.config.settings import Settings
    from ringi.workers.pool import WorkerPool

    def describe(settings: Settings) -> str:
        shell = f" Shell: {shells(settings)}" if settings.bot_model and settings.bot_threads else ""
        return f"Reviewer: {reviewer(settings)}.{shell}"

    run_alone("worker", WorkerPool, describe)
