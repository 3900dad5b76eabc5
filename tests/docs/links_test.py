#!/usr/bin/env python3
"""Checks that the manual's links, anchors and paths lead somewhere, and that its index is whole.

Usage: links_test.py [PROJECT]

Prints each fault as FILE:LINE, and then exits with 1. PROJECT defaults to the one that holds this file.
"""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

# In these, all that looks like a path is one of the project. Other pages also name the reader's own files.
PAGES_ON_THE_SOURCE = {"docs/internals.md", "docs/CONTRIBUTING.md", "docs/reference/formats.md"}
SOURCE_FOLDERS = ("runner/", "sdk/", "plugins/", "tests/", "scripts/", "packaging/")
SOURCE_SUFFIXES = (".c", ".cpp", ".h", ".hpp", ".js", ".lua", ".md", ".php", ".py", ".sh")

FENCE = re.compile(r"\s*(`{3,}|~{3,})")
HEADING = re.compile(r"^#{1,6} +(.*?)(?: +#+)? *$", re.MULTILINE)
CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`)((?:(?!\n\n).)+?)(?<!`)\1(?!`)", re.DOTALL)
# An inline link or image, the definition of a reference, or an attribute in HTML.
LINK = re.compile(r"""\]\(\s*<?([^\s)>]*)|^ {0,3}\[[^\]^]+\]: +<?([^\s>]+)|\b(?:href|src)="([^"]*)""", re.MULTILINE)
SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
# No absolute path, and none that starts with a placeholder, such as DATA.
RELATIVE_PATH = re.compile(r"(?![A-Z]+/)[\w.@-]+(/[\w.@-]+)*/?")
# A page's path in the project, or in the Debian package.
MENTION = re.compile(r"(?:\bdocs|share/doc/jobdock)/([\w/.-]+\.(?:md|ya?ml))(#[\w-]+)?")
WEB_ADDRESS = re.compile(r"https?://\S+")


@dataclass(frozen=True, order=True)
class Fault:
    file: Path
    line: int
    problem: str


def line_of(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1


def without_code_blocks(text: str) -> str:
    """Empties their lines, so that the others keep their numbers."""
    lines: list[str] = []
    fence = ""
    for line in text.split("\n"):
        marker = FENCE.match(line)
        is_indented_code = line.startswith("    ") and not (lines and lines[-1].strip())
        lines.append("" if fence or marker or is_indented_code else line)
        if marker and not fence:
            fence = marker[1]
        elif marker and marker[1].startswith(fence) and line.strip() == marker[1]:
            fence = ""
    return "\n".join(lines)


def anchor_of(heading: str) -> str:
    """GitHub's rule: the text in lower case, without punctuation, and with a hyphen for each space."""
    text = re.sub(r"\]\([^)]*\)", "", heading)
    return re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")


class Page:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = without_code_blocks(path.read_text(encoding="utf-8"))

    @cached_property
    def anchors(self) -> set[str]:
        counts = Counter(anchor_of(heading) for heading in HEADING.findall(self.text))
        return set(counts) | {f"{name}-{repeat}" for name, count in counts.items() for repeat in range(1, count)}

    def links(self) -> Iterator[tuple[int, str]]:
        """The line and target of each link that stays in the project."""
        prose = CODE_SPAN.sub(lambda span: "\n" * span[0].count("\n"), self.text)
        for link in LINK.finditer(prose):
            target = link[1] or link[2] or link[3] or ""
            if not SCHEME.match(target):
                yield line_of(link), target

    def file_of(self, target: str) -> Path:
        name = unquote(target.partition("#")[0])
        return Path(os.path.normpath(self.path.parent / name)) if name else self.path


def project_paths(root: Path) -> Iterator[Path]:
    """Its files and folders, without what builds, hosts and tools leave there."""
    for folder, folders, files in os.walk(root):
        left_behind = r"node_modules|__pycache__|\.git|\.\w*cache" + ("|build.*|var" if Path(folder) == root else "")
        folders[:] = [name for name in folders if not re.fullmatch(left_behind, name)]
        yield from (Path(folder, name) for name in folders + files)


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.paths = set(project_paths(root))
        self.files = {path for path in self.paths if path.is_file()}
        self.pages = {path: Page(path) for path in self.files if path.suffix == ".md"}

    def problem_with(self, file: Path, anchor: str) -> str:
        if file not in self.paths:
            return "there is no such file"
        if anchor and not (file in self.pages and unquote(anchor) in self.pages[file].anchors):
            return "there is no such heading"
        return ""

    def broken_links(self) -> Iterator[Fault]:
        for page in self.pages.values():
            for line, target in page.links():
                problem = self.problem_with(page.file_of(target), target.partition("#")[2]) if target else "it is empty"
                if problem:
                    yield Fault(page.path, line, f"the link ({target}): {problem}")

    def unlisted_pages(self) -> Iterator[Fault]:
        index = self.pages[self.root / "docs/README.md"]
        listed = {index.path} | {index.file_of(target) for _, target in index.links()}
        for file in self.files - listed:
            if file.is_relative_to(index.path.parent) and file.suffix in (".md", ".yml", ".yaml"):
                yield Fault(file, 1, "this page is not in the index; add a line to docs/README.md")

    def broken_mentions(self) -> Iterator[Fault]:
        for file in self.files - self.pages.keys():
            for mention in MENTION.finditer(WEB_ADDRESS.sub("", file.read_text(encoding="utf-8", errors="replace"))):
                if problem := self.problem_with(self.root / "docs" / mention[1], (mention[2] or "")[1:]):
                    yield Fault(file, line_of(mention), f"{mention[0]}: {problem}")

    def missing_sources(self) -> Iterator[Fault]:
        """A path may leave out its first folders, as `claim.lua` does."""
        names = ["/" + path.relative_to(self.root).as_posix() for path in self.paths]
        for page in self.pages.values():
            is_on_the_source = page.path.relative_to(self.root).as_posix() in PAGES_ON_THE_SOURCE
            for span in CODE_SPAN.finditer(page.text):
                word = span[2].strip().partition(" ")[0]
                looks_like_a_path = ("/" in word or word.endswith(SOURCE_SUFFIXES)) and not word.startswith("build/")
                is_source = word.startswith(SOURCE_FOLDERS) or (is_on_the_source and looks_like_a_path)
                ending = "/" + word.rstrip("/")
                if is_source and RELATIVE_PATH.fullmatch(word) and not any(name.endswith(ending) for name in names):
                    yield Fault(page.path, line_of(span), f"{word}: there is no such file")


def main() -> int:
    root = (Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "../..").resolve()
    project = Project(root)
    checks = (project.broken_links, project.unlisted_pages, project.broken_mentions, project.missing_sources)
    faults = sorted(fault for check in checks for fault in check())
    for fault in faults:
        print(f"{fault.file.relative_to(root)}:{fault.line}: {fault.problem}")
    print(f"Pages: {len(project.pages)}. Faults: {len(faults)}.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
