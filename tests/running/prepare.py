"""Run by `make test`: gets Redis before the tests race for it, and says when there is no browser."""

import shutil
import sys

import platformdirs

from ringi.bot.store.embedded import RedisUnavailable, find_server


def redis_program():
    return find_server(platformdirs.user_cache_path("ringi"))


if __name__ == "__main__":
    try:
        redis_program()
    except RedisUnavailable as error:
        sys.exit(f"The tests need Redis: {error}")
    if not any(map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))):
        print("Chromium is not on PATH, so the inbox's browser tests cannot run. Try: apt install chromium")
