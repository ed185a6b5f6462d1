import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
LINKED = ("adapters", "bot", "config", "workers")


def test_the_wheel_holds_exactly_the_tree(tmp_path):
    """Setuptools silently leaves out a subpackage or data file that pyproject.toml does not list."""
    litter = shutil.ignore_patterns("__pycache__", "*.egg-info", ".*")
    source = tmp_path / "source"
    for folder in (*LINKED, "src"):
        shutil.copytree(ROOT / folder, source / folder, symlinks=True, ignore=litter)
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    tree = shutil.copytree(source / "src", tmp_path / "with-links-followed")
    expected = {path.relative_to(tree).as_posix() for path in tree.rglob("*") if path.is_file()}

    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=source, check=True)

    (wheel,) = source.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
