"""Which paths look secret or generated, by name and size alone."""

import re
from collections.abc import Callable, Collection

from cadence.rules.facts import Kind

LARGE = 10 * 2**20
MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG")  # A folder that holds one was made by a tool, whatever its name.
MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts")

_OUTPUT = ("build", "coverage", "dist", "target")  # Elsewhere than at a project's top, these are ordinary words.
_SAMPLE = re.compile(r"[._-](example|sample|template|tmpl|dist|defaults)(\.|$)", re.IGNORECASE)
_SECRET = re.compile(
    r"""\.env([._-].*)? | \.dev\.vars(\..*)? | id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).*
    | \.(git-credentials|htpasswd|netrc|npmrc|pgpass|pypirc) | credentials | kubeconfig
    | \.?(credentials|secrets?|token)\.(json|toml|txt|ya?ml) | (client_secret|service[-_]?account).*\.json
    | .*\.(env|jks|kdbx|key|keystore|p12|p8|pem|pfx|ppk|tfstate|tfstate\.backup|tfvars)""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_LITTER = re.compile(
    r"""nul | \.DS_Store | Thumbs\.db | desktop\.ini | \.coverage | \.eslintcache | nohup\.out | core\.\d+
    | .*~ | .*\.(class|log|o|orig|pid|py[co]|rej|sw[op]|tmp|tsbuildinfo)""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_FOLDER = re.compile(
    r"""node_modules | bower_components | __pycache__ | site-packages | .*\.egg-info | \.?venv | \..*cache
    | \.(gradle|hypothesis|next|nox|nuxt|svelte-kit|terraform|tox|turbo) | htmlcov""",
    re.VERBOSE,
)


def kind_of(path: str, *, new: bool, size: int) -> Kind:
    """A file that the project already tracks is never litter, but it can still hold a secret."""
    name = path.rpartition("/")[2]
    if _SECRET.fullmatch(name) and not _SAMPLE.search(name):
        return "secret"
    return "generated" if new and (size > LARGE or _LITTER.fullmatch(name)) else "work"


def suspect_folders(folder: str, marked: Collection[str], is_project: Callable[[str], bool]) -> list[str]:
    """Those of a folder and its parents that look generated, outermost first."""
    found, path = [], ""
    for name in folder.split("/"):
        parent, path = path, f"{path}/{name}" if path else name
        if path and (path in marked or _FOLDER.fullmatch(name) or (name in _OUTPUT and is_project(parent))):
            found.append(path)
    return found
