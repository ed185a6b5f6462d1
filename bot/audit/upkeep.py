from ringi.bot.core import Core


def add_audit(core: Core) -> None:
    pass
