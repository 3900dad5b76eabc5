#!/usr/bin/env python3
"""Runs clang-tidy on the given files, from the project's root, and skips what has passed before.

A pass is remembered under a hash of all that decides it: the source and every header it includes, its
flags, the configuration and the tool's version. The checkout's own path is left out, so clones share passes.

Nearly all of clang-tidy's time goes into the system headers, so the sources of one part of the project
are first checked as one unit. A source with a finding there is checked again alone, and that verdict counts:
together, two sound sources can clash over a private name.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path.cwd()
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jobdock" / "clang-tidy"
JOBS = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
LEFT_OUT = ("-Werror", "-Wno-subobject-linkage")  # of the build's flags; Clang does not know the second

Units = dict[Path, list[str]]  # each source's compiler and arguments
Inputs = dict[Path, set[Path]]  # the files that each source reads


def built_units() -> Units:
    """Maps each source of the build to its compiler's arguments."""
    database = ROOT / "build" / "compile_commands.json"
    units: Units = {}
    for entry in json.loads(database.read_text()) if database.exists() else []:
        arguments = shlex.split(entry["command"])
        del arguments[arguments.index("-o"):]
        for source in sources_of(Path(entry["file"])):
            units.setdefault(source, [word for word in arguments if word not in LEFT_OUT])
    return units


def sources_of(compiled: Path) -> list[Path]:
    """CMake compiles a group of sources as one file that includes them."""
    if compiled.parent.name != "Unity":
        return [compiled]
    return [Path(name) for name in re.findall(r'#include "(.*)"', compiled.read_text())]


def standalone_arguments(file: Path) -> list[str]:
    """For what the build does not compile: the plugins that tests build, and headers that nothing includes."""
    # Clang finds the standard headers from the compiler's path, so a bare name will not do.
    is_c = file.suffix in (".c", ".h")
    compiler = ["/usr/bin/cc", "-std=c11"] if is_c else ["/usr/bin/c++", "-std=c++20"]
    return [*compiler, "-Wall", "-Wextra", f"-I{ROOT}/sdk/include", f"-I{ROOT}/runner"]


def is_header(file: Path) -> bool:
    return file.suffix in (".h", ".hpp")


def write_database(folder: str, units: Units) -> Path:
    entries = [
        {"directory": str(ROOT / "build"), "file": str(file), "arguments": [*arguments, "-c", str(file)]}
        for file, arguments in units.items()
    ]
    database = Path(folder) / "compile_commands.json"
    database.write_text(json.dumps(entries))
    return database


def scan_inputs(folder: str, units: Units) -> Inputs:
    """Maps each unit to the files it reads. One that does not preprocess is missing; clang-tidy says why."""
    version = re.findall(r"version (\d+)", tool_version())[0]
    command = [f"clang-scan-deps-{version}", f"-j={JOBS}", "-compilation-database", str(write_database(folder, units))]
    rules = subprocess.run(command, capture_output=True, text=True, check=False).stdout.replace("\\\n", " ")
    inputs = {}
    for rule in rules.splitlines():
        words = re.findall(r"(?:\\ |\S)+", rule.partition(": ")[2])
        files = [resolve(word.replace("\\ ", " ")) for word in words]
        inputs[files[0]] = set(files)
    return inputs


@functools.cache
def resolve(name: str) -> Path:
    return (ROOT / "build" / name).resolve()


@functools.cache
def tool_version() -> str:
    return subprocess.check_output(["clang-tidy", "--version"], text=True).partition("Host CPU")[0]


@functools.cache
def content_hash(file: Path, _modified: int) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def pass_marker(arguments: list[str], inputs: set[Path]) -> Path:
    files = inputs | {ROOT / ".clang-tidy"}
    contents = [f"{file} {content_hash(file, file.stat().st_mtime_ns)}" for file in files]
    facts = [fact.replace(str(ROOT), "") for fact in [tool_version(), shlex.join(arguments), *contents]]
    return CACHE / hashlib.sha256("\n".join(sorted(facts)).encode()).hexdigest()


def select(folder: str, files: list[Path]) -> tuple[Units, Inputs]:
    """Returns the units that cover the files, and what each reads. A header is checked through a user of it."""
    built = built_units()
    headers = [file for file in files if is_header(file)]
    units = {file: built.get(file) or standalone_arguments(file) for file in files if not is_header(file)}
    inputs = scan_inputs(folder, units)

    def users(header: Path) -> list[Path]:
        return [unit for unit, read in inputs.items() if header in read]

    if not all(map(users, headers)):
        inputs |= scan_inputs(folder, built)
    for header in headers:
        candidates = users(header)
        if not candidates:
            units[header] = standalone_arguments(header)
            inputs |= scan_inputs(folder, {header: units[header]})
        elif units.keys().isdisjoint(candidates):
            lightest = min(candidates, key=lambda unit: len(inputs[unit]))
            units[lightest] = built[lightest]
    return units, inputs


def part_of(source: Path) -> tuple[str, ...]:
    """Names the sources that are checked together: runner, plugins, and each folder of tests, by language."""
    folders = source.relative_to(ROOT).parts
    return (*folders[:2 if folders[0] == "tests" else 1], source.suffix)


def shared_arguments(units: Units) -> list[str]:
    """The first unit's arguments, with the include folders and macros that only others have."""
    options: dict[str, str] = {}
    for index, arguments in enumerate(units.values()):
        for option in re.sub(r"(?<=-isystem)\0", "", "\0".join(arguments)).split("\0"):
            if index == 0 or option.startswith(("-I", "-isystem", "-D")):
                options.setdefault(option.partition("=")[0], option)
    return list(options.values())


def include_all(sources: list[Path]) -> str:
    """Each program and each plugin keeps its entry point, under a name of its own."""
    # This header calls the entry point, so it must see the name that is declared.
    caller = "#include <jobdock/testing.hpp>\n"
    start = caller if any(caller in source.read_text() for source in sources) else ""
    return start + "".join(
        f"#define main main_{index}\n#define jobdock_plugin_entry entry_{index}\n"
        f'#include "{source}"\n#undef main\n#undef jobdock_plugin_entry\n'
        for index, source in enumerate(sources))


def run_tidy(units: Units) -> str | None:
    """Checks the units as one. Returns the findings, or None if there are none."""
    sources = list(units)
    with tempfile.TemporaryDirectory() as folder:
        unit = sources[0]
        if len(sources) > 1:
            unit = Path(folder) / f"together{unit.suffix}"
            unit.write_text(include_all(sources))
        write_database(folder, {unit: shared_arguments(units)})
        result = subprocess.run(
            ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", "-p", folder, unit],
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", check=False,
        )
    return re.sub(r"(?m)^\d+ .* generated\.\n", "", result.stdout) if result.returncode != 0 else None


def check(sources: list[Path], units: Units) -> list[Path]:
    """Prints the sources' findings, and returns the sources that have none."""
    findings = run_tidy({source: units[source] for source in sources}) if sources else None
    if findings is None:
        return sources
    if len(sources) == 1:
        print(findings, end="", flush=True)
        return []
    # A finding in a header names no source, so then all are suspects.
    suspects = [source for source in sources if re.search(rf"{re.escape(str(source))}:\d+:\d+: error", findings)]
    suspects = suspects or sources
    if "clang-diagnostic-error" in findings:
        print("clang-tidy: these do not compile together, perhaps for a private name, which doubles the time:",
              *re.findall(r"(?m)^.*clang-diagnostic-error.*$", findings)[:5], sep="\n  ", flush=True)
    rest = [source for source in sources if source not in suspects]
    return [source for group in [*([suspect] for suspect in suspects), rest] for source in check(group, units)]


def main() -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        units, inputs = select(folder, [Path(name).resolve() for name in sys.argv[1:]])
    markers = {unit: pass_marker(units[unit], inputs[unit]) for unit in units if unit in inputs}
    due = [unit for unit in units if unit not in markers or not markers[unit].exists()]

    groups: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for unit in due:
        groups[part_of(unit)].append(unit)

    def check_group(group: list[Path]) -> int:
        passed = check(group, units)
        for unit in markers.keys() & passed:
            markers[unit].touch()
        return len(group) - len(passed)

    with ThreadPoolExecutor(JOBS) as pool:
        failed = sum(pool.map(check_group, sorted(groups.values(), key=len, reverse=True)))
    print(f"clang-tidy: {len(units)} units, {len(units) - len(due)} cached, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
