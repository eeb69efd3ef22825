"""Runs pip inside the sandbox, for `installer.rs`. The one argument is a request in JSON.

pip's version is pinned, so its internals can be changed here. Importing this module imports all that
an install needs, which lets a snapshot hold it.
"""

import importlib
import json
import os
import sys
import tempfile
import urllib.parse
from typing import Any

IN_WEBASSEMBLY = sys.platform == "wasi"
NEEDS_BUILD = 75
WEBASSEMBLY_WHEELS = ("-cp314-pyemscripten_2026_0_wasm32.whl", "-abi3-pyemscripten_2026_0_wasm32.whl")
ONLY_COMPILED = 76

if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit("installing for a native run needs python3 to be 3.10 or later")


def _pip(name: str) -> Any:
    return importlib.import_module(f"pip.{name}")


collector = _pip("_internal.index.collector")
factory = _pip("_internal.resolution.resolvelib.factory")
session = _pip("_internal.network.session")
urllib3 = _pip("_vendor.urllib3")
InstallationError = _pip("_internal.exceptions").InstallationError
Tag = _pip("_vendor.packaging.tags").Tag
for _name in """
    cli.autocompletion cli.main cli.main_parser commands.install metadata.importlib operations.install.wheel
    resolution.resolvelib.resolver utils.entrypoints
    """.split():
    _pip(f"_internal.{_name}")
importlib.import_module("importlib.metadata._adapters")


def main() -> None:
    request = json.loads(sys.argv[1])
    os.environ["PIP_CONFIG_FILE"] = os.devnull
    tempfile.tempdir = request["downloads"]
    _send_requests_to_the_host()
    _refuse_direct_references()
    _never_skip_an_index(request["first_match"])
    _offer_built_wheels(dict(request["built"]))
    if request["next_build"]:
        _unpack_what_has_no_wheel(request["next_build"], dict(request["built"]))
    # For the host, which knows these files' names too.
    asked_of_built_in: set[str] = set()
    not_allowed: set[str] = set()
    if IN_WEBASSEMBLY:
        # The host makes the connections, so pip need not warn that this Python cannot.
        _pip("_internal.models.search_scope").has_tls = lambda: True
        _accept_wheels_for_other_platforms(request["compiled"], not_allowed)
        _leave_to_the_host(request["built_in"], request["native"], asked_of_built_in)

    options = """
        install --quiet --no-input --no-cache-dir --disable-pip-version-check --root-user-action=ignore
        --use-deprecated=legacy-certs --retries=3 --timeout=600 --only-binary=:all:
        """.split()
    only_compiled: set[str] = set()
    if request["dry_run"]:
        options.append("--dry-run")
        _stop_at_compiled_wheels(request["unvouched"], only_compiled)
    indexes = request["indexes"]
    options += [f"--index-url={indexes[0]}"] if indexes else ["--no-index"]
    options += [f"--extra-index-url={url}" for url in indexes[1:]]
    options += [f"--find-links={url}" for url in request["find_links"]]
    # The host compiles them afterwards, on every core.
    options += ["--no-compile"] if IN_WEBASSEMBLY else []
    code = _pip("_internal.cli.main").main([*options, "--target", request["target"], "--", *request["requirements"]])
    if IN_WEBASSEMBLY:
        for name, lines in {".built-in.txt": asked_of_built_in, ".not-allowed.txt": not_allowed}.items():
            with open(os.path.join(request["target"], name), "w", encoding="utf-8") as file:
                file.write("\n".join(sorted(lines)))
    sys.exit(ONLY_COMPILED if only_compiled else code)


def _send_requests_to_the_host() -> None:
    """Each goes, in plain HTTP, as to a proxy. The host makes the real connection and checks it."""
    if IN_WEBASSEMBLY:
        importlib.import_module("_skillcell.compat.connection").patch_urllib3(urllib3.util.connection)
    proxy = urllib.parse.urlsplit(os.environ.get("http_proxy", "http://localhost:80"))
    pool = urllib3.HTTPConnectionPool(proxy.hostname, proxy.port)
    adapter = _pip("_vendor.requests.adapters").HTTPAdapter
    adapter.get_connection_with_tls_context = lambda *args, **options: pool
    adapter.request_url = lambda self, request, proxies: _pip("_vendor.requests.utils").urldefragauth(request.url)
    adapter.cert_verify = lambda *args, **options: None
    session.PipSession.is_secure_origin = lambda self, location: True
    # The usual one starts programs to learn their versions.
    session.user_agent = lambda: f"pip/{sys.modules['pip'].__version__}"


def _refuse_direct_references() -> None:
    """pip would fetch `name @ URL` from anywhere, and run its build backend whatever `--only-binary` says."""
    from_index = factory.Factory._make_requirements_from_install_req

    def checked(self: Any, requirement: Any, requested_extras: Any) -> Any:
        if requirement.link and requirement.match_markers(requested_extras):
            parent = getattr(requirement.comes_from, "name", "a package")
            raise InstallationError(f"{parent} asks for {requirement.name} by URL, and only the index is used")
        return from_index(self, requirement, requested_extras)

    factory.Factory._make_requirements_from_install_req = checked


def _leave_to_the_host(built_in: list[dict[str, Any]], native: list[str], asked: set[str]) -> None:
    """Notes what is asked of the built-in packages, and skips a dependency that could not run anyway."""
    ours = {package["name"]: package for package in built_in}
    from_index = factory.Factory._make_requirements_from_install_req

    def filtered(self: Any, wanted: Any, requested_extras: Any) -> Any:
        if wanted.link or not wanted.match_markers(requested_extras):
            return from_index(self, wanted, requested_extras)
        name = _pip("_vendor.packaging.utils").canonicalize_name(wanted.name)
        package = ours.get(name)
        if package and (package["is_compiled"] or package["version"] in wanted.specifier):
            asked.add(f"{name}{wanted.specifier}")
            lines = package["extras"] if wanted.extras else []
            return [more for line in lines for more in self.make_requirements_from_spec(line, wanted, wanted.extras)]
        return [] if name in native and wanted.comes_from else from_index(self, wanted, requested_extras)

    factory.Factory._make_requirements_from_install_req = filtered


def _never_skip_an_index(first_match: bool) -> None:
    """pip passes over an index that fails, and would then take a private name from a public index."""
    # Storage services answer 403 for a name that they lack. Where indexes are merged, that order is not relied on.
    unknown_name = (404,) if first_match else (403, 404)

    def fail(link: Any, reason: Any, meth: Any = None) -> None:
        status = getattr(getattr(reason, "response", None), "status_code", None)
        if status not in unknown_name:
            advice = "; check the user and password in pip's or uv's settings" if status in (401, 403) else ""
            raise InstallationError(f"the index failed: {f'HTTP {status}' if status else reason}{advice}")

    def check_content(response: Any) -> None:
        try:
            ensure_index_page(response)
        except collector._NotAPIContent as error:
            raise InstallationError(f"the index answered with {error.content_type}, not a list of files") from None

    ensure_index_page = collector._ensure_api_header
    collector._handle_get_simple_fail, collector._ensure_api_header = fail, check_content
    collect_all = collector.LinkCollector.collect_sources

    def collect_first(self: Any, *args: Any, **options: Any) -> Any:
        sources = collect_all(self, *args, **options)
        *preferred, last = sources.index_urls or [None]
        knowing = (source for source in preferred if source and source.link and self.fetch_response(source.link))
        return sources._replace(index_urls=[next(knowing, last)])

    if first_match:
        collector.LinkCollector.collect_sources = collect_first


def _offer_built_wheels(folders: dict[str, str]) -> None:
    """Each only under the name that it was built for, or a build could stand in for any other package."""
    finder = _pip("_internal.index.package_finder").PackageFinder
    link, as_url = _pip("_internal.models.link").Link, _pip("_internal.utils.urls").path_to_url
    from_indexes = finder.find_all_candidates

    def find_all(self: Any, name: str) -> Any:
        if name not in folders:
            return from_indexes(self, name)
        links = [link(as_url(entry.path)) for entry in os.scandir(folders[name])]
        return from_indexes(self, name) + self.evaluate_links(self.make_link_evaluator(name), links)

    finder.find_all_candidates = find_all


def _unpack_what_has_no_wheel(folder: str, built: dict[str, str]) -> None:
    """Ends with `NEEDS_BUILD` and a line on how to build it. None of its code runs here, where there is a network."""
    explain = factory.Factory.get_installation_error

    def unpack_or_explain(self: Any, error: Any, constraints: Any) -> Any:
        wanted = filter(None, (cause.requirement.get_candidate_lookup()[1] for cause in error.causes))
        versions: dict[str, Any] = {}
        for requirement in wanted:
            name = _pip("_vendor.packaging.utils").canonicalize_name(requirement.name)
            versions[name] = versions.get(name, requirement.specifier) & requirement.specifier
        for name in sorted(versions.keys() - built.keys()):
            if link := _source_link(self._finder, name, versions[name]):
                download = self.preparer._download
                source = os.path.join(folder, "source")
                _pip("_internal.operations.prepare").unpack_url(link, source, download, 0, hashes=link.as_hashes())
                print("\n" + json.dumps({"name": name, **_build_system(source)}), flush=True)
                # pip would catch SystemExit.
                os._exit(NEEDS_BUILD)
        return explain(self, error, constraints)

    factory.Factory.get_installation_error = unpack_or_explain


def _stop_at_compiled_wheels(names: list[str], met: set[str]) -> None:
    """If one of these has only wheels for other systems, fails before what may be a download of gigabytes."""
    preparer = _pip("_internal.operations.prepare").RequirementPreparer
    prepare = preparer.prepare_linked_requirement

    def checked(self: Any, requirement: Any, *args: Any, **options: Any) -> Any:
        name = _pip("_vendor.packaging.utils").canonicalize_name(requirement.name)
        if name in names and not requirement.link.filename.endswith(("-any.whl", *WEBASSEMBLY_WHEELS)):
            met.add(name)
            raise InstallationError(f"{name} has only compiled wheels")
        return prepare(self, requirement, *args, **options)

    preparer.prepare_linked_requirement = checked


def _source_link(finder: Any, name: str, versions: Any) -> Any:
    """The best source package, unless a wheel fits: then the fault is a conflict, which no build would mend."""
    if finder.find_best_candidate(name, versions).best_candidate:
        return None
    finder.format_control.no_binary.add(name)
    finder._all_candidates.clear()
    finder._best_candidates.clear()
    best = finder.find_best_candidate(name, versions).best_candidate
    return best and best.link


def _build_system(source: str) -> dict[str, Any]:
    try:
        with open(os.path.join(source, "pyproject.toml"), encoding="utf-8") as file:
            system = _pip("_internal.utils.compat").tomllib.loads(file.read()).get("build-system", {})
    except FileNotFoundError:
        system = {}
    return {
        "requires": system.get("requires", []) + ([] if "build-backend" in system else ["setuptools"]),
        "backend": system.get("build-backend", "setuptools.build_meta:__legacy__"),
        "backend_path": system.get("backend-path", []),
    }


def _accept_wheels_for_other_platforms(compiled: list[str], not_allowed: set[str]) -> None:
    """As a last resort. The host removes their compiled modules, which are often only a speed-up.

    The `compiled` packages take their makers' wheels for WebAssembly, and then no others. Any other package
    that has such a wheel is noted.
    """
    webassembly = Tag("py3", "foreign", "webassembly")
    systems = ("linux", "macosx")
    interpreters = [f"cp3{minor}" for minor in range(sys.version_info.minor + 3, 1, -1)] + ["py3"]
    interpreters.sort(key=lambda name: name != f"cp3{sys.version_info.minor}")
    foreign = [Tag(interpreter, "foreign", system) for system in systems for interpreter in interpreters]
    target, wheel = _pip("_internal.models.target_python"), _pip("_internal.models.wheel")
    get_supported, parse_name = target.get_supported, wheel.parse_wheel_filename

    def with_foreign_tags(filename: str) -> Any:
        name, *rest, tags = parse_name(filename)
        more = {Tag(tag.interpreter, "foreign", system) for tag in tags for system in systems if system in tag.platform}
        if filename.endswith(WEBASSEMBLY_WHEELS):
            if name in compiled:
                more.add(webassembly)
            else:
                not_allowed.add(name)
        return (name, *rest, tags | more)

    def find_all(self: Any, name: str) -> Any:
        found = from_indexes(self, name)
        return [candidate for candidate in found if candidate.link.filename.endswith(WEBASSEMBLY_WHEELS)] or found

    finder = _pip("_internal.index.package_finder").PackageFinder
    from_indexes, finder.find_all_candidates = finder.find_all_candidates, find_all
    target.get_supported = lambda **options: [*get_supported(**options), webassembly, *foreign]
    wheel.parse_wheel_filename = with_foreign_tags
