"""A copy-on-write view of the project, so that trials can write the same paths at once."""

import ctypes
import os
import re

from ablate.run.worker.processes import LIBC

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_BIND, _RECURSIVE, _FOLLOWS_HOST = 0x1000, 0x4000, 0x80000


def enter_view(project: str, folder: str, shared: list[str]) -> None:
    """What this process writes in the project now lands in `folder`/files, unless it is shared.

    Raises OSError where the system doesn't allow that.
    """
    if not LIBC or not hasattr(LIBC, "unshare"):
        raise OSError("no namespaces")
    with open("/proc/self/mounts") as mounts:
        if f" {project}/" in mounts.read().replace(r"\040", " "):
            raise OSError("an overlay would hide the mounts inside the project")
    options = ""
    if LIBC.unshare(_NEW_MOUNTS):
        user, group, options = os.getuid(), os.getgid(), ",userxattr"
        _check(LIBC.unshare(_NEW_MOUNTS | _NEW_USERS))
        settings = {"setgroups": "deny", "uid_map": f"{user} {user} 1"}
        for name, text in (settings | {"gid_map": f"{group} {group} 1"}).items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    _mount("none", "/", "", _RECURSIVE | _FOLLOWS_HOST)
    handles = {path: os.open(path, os.O_PATH) for path in shared}
    layers = {"lowerdir": project, "upperdir": f"{folder}/files", "workdir": f"{folder}.work"}
    for path in layers.values():
        os.makedirs(path, exist_ok=True)
    escaped = (f"{name}=" + re.sub(r"([\\,:])", r"\\\1", path) for name, path in layers.items())
    _mount("overlay", project, "overlay", 0, ",".join(escaped) + options)
    for path, handle in handles.items():
        _mount(f"/proc/self/fd/{handle}", path, "", _BIND)
        os.close(handle)
    os.chdir(os.getcwd())


def mlflow_stores(project: str) -> list[str]:
    """Views share these, so that all runs are in one store."""
    artifacts, database = f"{project}/mlruns", f"{project}/mlflow.db"
    if os.path.exists(database):
        os.makedirs(artifacts, exist_ok=True)
    return [path for path in (artifacts, database) if os.path.exists(path)]


def _mount(source: str, target: str, kind: str, flags: int, options: str = "") -> None:
    assert LIBC
    texts = map(os.fsencode, (source, target, kind))
    _check(LIBC.mount(*texts, ctypes.c_ulong(flags), os.fsencode(options)))


def _check(status: int) -> None:
    if status:
        raise OSError("the system refused")
