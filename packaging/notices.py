"""The licences of the crates in a binary, which must travel with it."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

from manifests import NAME, Json

ROOT = Path(__file__).resolve().parent.parent
LICENCE_NAMES = ("licen", "unlicense", "copying", "copyright", "notice")
INTRODUCTION = f"""{NAME} is built from the crates below, and from two more parts: the Rust standard library
(MIT OR Apache-2.0, copyright The Rust Project Contributors) and SQLite (public domain).
Each crate's source is published under its name and version, and is unchanged here.
"""


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=ROOT, encoding="utf-8")


def linked_crates(target: str) -> list[Json]:
    # Only `tree` knows which features are on, and only `metadata` where the sources are.
    tree = cargo("tree", "--package", NAME, "--target", target, "--edges", "normal,no-proc-macro", "--prefix", "none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates = json.loads(cargo("metadata", "--format-version", "1", "--filter-platform", target))["packages"]
    return [crate for crate in crates if crate["source"] and (crate["name"], f"v{crate['version']}") in linked]


def notices(target: str) -> str:
    listing = []
    holders: defaultdict[str, list[str]] = defaultdict(list)
    for crate in linked_crates(target):
        name = f"{crate['name']} {crate['version']}"
        files = Path(crate["manifest_path"]).parent.rglob("*")
        licences = sorted(file for file in files if file.name.lower().startswith(LICENCE_NAMES) and file.is_file())
        for text in dict.fromkeys(file.read_text("utf-8").strip() for file in licences):
            holders[text].append(name)
        credit = "" if licences else f"; it ships no text, and is by {', '.join(crate['authors']) or crate['repository']}"
        listing.append(f"{name}: {crate['license']}{credit}\n")
    texts = [f"\n{'=' * 79}\n{', '.join(names)}\n\n{text}\n" for text, names in holders.items()]
    return "".join([INTRODUCTION, "\n", *listing, *texts])
