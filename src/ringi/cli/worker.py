def worker() -> None:
    """Run the reviews and timers alone, on REDIS_URL."""
    from ringi.cli.services import run_alone
    from ringi.cli.summary import reviewer
    from ringi.workers.pool import WorkerPool

    run_alone("worker", WorkerPool, lambda settings: f"Reviewer: {reviewer(settings)}.")
