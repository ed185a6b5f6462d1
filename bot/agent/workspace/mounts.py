"""What a sandbox sees of the host: its programs and libraries, less anything of Ringi's among them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ringi.config.settings import Settings
from ringi.config.sources import DOTENV, TOML

_PROGRAMS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
SYSTEM = (
    *(Path(top, name) for top in ("/usr", "/usr/local", "/") for name in _PROGRAMS),
    *(Path("/etc", name) for name in ("alternatives", "ld.so.cache")),
)


def private_paths(settings: Settings) -> tuple[Path, ...]:
    paths = [settings.home, settings.workspaces_path, Path(DOTENV), Path(TOML)]
    address = urlsplit(settings.redis_url.get_secret_value() if settings.redis_url else "")
    if address.scheme == "unix":
        paths.append(Path(unquote(address.path)))
    return tuple(path.expanduser().absolute() for path in paths)


def mounts(system: Sequence[Path], private: Sequence[Path]) -> Iterator[str]:
    """As bubblewrap's options."""
    shown = [path for path in system if path.exists() and not path.is_symlink()]
    for path in shown:
        yield from ("--ro-bind", str(path), str(path))
    for path in filter(Path.is_symlink, system):
        yield from ("--symlink", str(path.readlink()), str(path))
    real = {path.resolve(): path for path in shown}
    covered: list[Path] = []
    for path in sorted(_to_cover(real, private)):
        if path.exists() and not any(map(path.is_relative_to, covered)):
            covered.append(path)
            cover = ("--tmpfs", str(path), "--remount-ro") if path.is_dir() else ("--ro-bind", "/dev/null")
            yield from (*cover, str(path))


def _to_cover(real: dict[Path, Path], private: Sequence[Path]) -> Iterator[Path]:
    for path in map(Path.resolve, private):
        # A file or a socket that is replaced sheds its cover, so its folder is covered where it can be.
        if not path.is_dir() and path.parent not in real:
            path = path.parent
        yield from (seen / path.relative_to(top) for top, seen in real.items() if path.is_relative_to(top))
