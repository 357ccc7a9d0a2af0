#!/usr/bin/env python3
"""Makes every file of a release from binaries that are already built. It publishes nothing."""

import argparse
import gzip
import hashlib
import io
import json
import subprocess
import tarfile
import tempfile
import zipfile
from pathlib import Path

import manifests
from manifests import NAME, PLATFORMS, Json, Platform, Release
from notices import ROOT, notices

Files = dict[str, bytes]

PROGRAMS = {NAME, f"{NAME}.exe", "launcher.js"}
COMPLETIONS = {"bash": f"{NAME}.bash", "zsh": f"_{NAME}", "fish": f"{NAME}.fish", "powershell": f"{NAME}.ps1"}
# A fixed date, so that the same binaries give the same files. It is zip's earliest, 1980.
DATE = 315_532_800


def mode(name: str) -> int:
    return 0o755 if Path(name).name in PROGRAMS else 0o644


def tarball(files: Files) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode, entry.mtime = len(content), mode(name), DATE
            archive.addfile(entry, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), compresslevel=6, mtime=DATE)


def zipped(files: Files) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100000 | mode(name)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def within(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": content for name, content in files.items()}


def as_file(value: Json) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"


def read(folder: Path, *patterns: str) -> Files:
    paths = (path for pattern in patterns for path in sorted(folder.glob(pattern)))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def manual(binary: Path) -> Files:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([binary, "man", folder], check=True)
        pages = within("man/man1", read(Path(folder), "*"))
    scripts = {name: subprocess.check_output([binary, "completions", shell]) for shell, name in COMPLETIONS.items()}
    return read(ROOT, "*.md", "docs/*.*") | pages | within("completions", scripts)


def npm_tarball(package: Json, files: Files) -> Files:
    name = package["name"].removeprefix("@").replace("/", "-")
    return {f"{name}-{package['version']}.tgz": tarball(within("package", {"package.json": as_file(package)} | files))}


def for_platform(release: Release, platform: Platform, binary: Path, pages: Files) -> Files:
    stem = f"{NAME}-{release.version}-{platform.target}"
    files = {platform.program: binary.read_bytes(), "THIRD-PARTY.txt": notices(platform.target).encode()}
    files |= read(ROOT, "LICENSE")
    ending, pack = ("zip", zipped) if platform.os == "win32" else ("tar.gz", tarball)
    return {
        f"{stem}.{ending}": pack(within(stem, files | pages)),
        f"{stem}.mcpb": zipped({"manifest.json": as_file(manifests.bundle(release, platform))} | files),
    } | npm_tarball(manifests.npm_binary(release, platform), files)


def platform_and_binary(word: str) -> tuple[Platform, Path]:
    target, _, binary = word.partition("=")
    if target not in PLATFORMS or not Path(binary).is_file():
        raise argparse.ArgumentTypeError(f"give a file that exists, for one of {', '.join(PLATFORMS)}")
    return PLATFORMS[target], Path(binary).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repository", required=True, metavar="OWNER/NAME", help="on GitHub")
    parser.add_argument("--npm-name", help="default: @owner/name")
    parser.add_argument("--out", required=True, type=Path, metavar="FOLDER")
    parser.add_argument(
        "binaries",
        nargs="+",
        type=platform_and_binary,
        metavar="TARGET=BINARY",
        help="the first must run here: it gives the version, the man pages and the completions",
    )
    arguments = parser.parse_args()
    binaries: dict[Platform, Path] = dict(arguments.binaries)
    native = next(iter(binaries.values()))
    version = subprocess.check_output([native, "--version"], text=True).split()[1]
    release = Release(version, arguments.repository, arguments.npm_name or f"@{arguments.repository.lower()}")

    launcher = read(ROOT / "packaging", "launcher.js") | read(ROOT, "README.md", "LICENSE")
    files = npm_tarball(manifests.npm_launcher(release, list(binaries)), launcher)
    files["server.json"] = as_file(manifests.registry_entry(release))
    pages = manual(native)
    for platform, binary in binaries.items():
        files |= for_platform(release, platform, binary, pages)
    sums = (f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in sorted(files.items()))
    files["SHA256SUMS"] = "".join(sums).encode()

    arguments.out.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (arguments.out / name).write_bytes(content)
        print(arguments.out / name)


if __name__ == "__main__":
    main()
