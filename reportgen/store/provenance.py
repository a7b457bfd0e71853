"""Versions of the software that produces a run."""

import hashlib
import platform
from collections.abc import Collection, Mapping
from importlib import metadata, resources
from pathlib import Path

NUMERIC_PACKAGES = (
    *("numpy", "pandas", "pyarrow", "scipy", "scikit-learn"),
    *("lightgbm", "xgboost", "xgboost-cpu", "skops"),
)
RENDERING_PACKAGES = ("matplotlib", "jinja2", "weasyprint")
SOURCE_SUFFIXES = (".py", ".j2", ".css")


def get_versions() -> dict[str, str]:
    versions = {
        "reportgen": metadata.version("reportgen"),
        "reportgen-source": _compute_source_digest(),
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
    }
    for name in (*NUMERIC_PACKAGES, *RENDERING_PACKAGES):
        for distribution in metadata.distributions(name=name):
            versions.setdefault(name, distribution.version)
    return versions


def find_changed_versions(recorded: Mapping[str, str], *, ignored: Collection[str] = ()) -> list[str]:
    """Return the names whose installed version differs from `recorded`, except those in `ignored`."""
    installed = get_versions()
    return [name for name in installed if recorded.get(name) != installed[name] and name not in ignored]


def _compute_source_digest() -> str:
    """Hash the source and templates, to distinguish installations that share a version number."""
    digest = hashlib.sha256()
    package, templates = (Path(str(resources.files(name))) for name in ("reportgen", "reportgen.templates"))
    # The templates are inside the package in a wheel, and beside it in a checkout.
    modules = [path for path in sorted(package.rglob("*.py")) if templates not in path.parents]
    for path in (*modules, *sorted(templates.rglob("*"))):
        if path.suffix in SOURCE_SUFFIXES:
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
