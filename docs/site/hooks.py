"""MkDocs hooks that turn the manual, which is written to be read in the repository, into a site.

They add the README as the front page, a reference page for each public name, and a page for each
file outside docs/ that the manual links to.
"""

import posixpath
import re
from pathlib import Path

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).parents[2]
PUBLIC_MODULES = ["navkit", "navkit.debug"]
RELATIVE_LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")
DIFF = re.compile(r"^```diff\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Code in a block, a heading or a link is matched first, so that it is left alone.
NAME_IN_CODE = re.compile(r"(?s:```.*?```)|^#.*|\[[^\]]*\]\(|`([^`]+)`", re.MULTILINE)

identifiers: dict[str, str] = {}  # such as "Drawing": "navkit.debug.Drawing"


def on_config(config: MkDocsConfig) -> None:
    package = griffe.load("navkit", search_paths=[ROOT], allow_inspection=False)
    for module in PUBLIC_MODULES:
        for name in package.modules_collection[module].exports:
            identifiers[name] = f"{module}.{name}"
    reference = next(tab["Reference"] for tab in config.nav or [] if "Reference" in tab)
    reference += [{name: reference_page(name)} for name in sorted(identifiers, key=str.lower)]


def reference_page(name: str) -> str:
    return f"reference/{name}.md"


def on_files(files: Files, config: MkDocsConfig) -> None:
    def add(page: str, text: str) -> None:
        files.append(
            File.generated(config, page, content=text, inclusion=InclusionLevel.NOT_IN_NAV)
        )

    for name, identifier in identifiers.items():
        add(reference_page(name), f"::: {identifier}")

    waiting = ["README.md", *(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
    for source in waiting:  # it grows as links to other files are found
        text = (ROOT / source).read_text("utf-8")
        if source.endswith(".md"):
            text, targets = with_site_links(text, source)
            waiting += sorted(filter(needs_page, targets - set(waiting)))
        else:
            text = f"# `{source}`\n\n````{Path(source).suffix[1:]}\n{text}````\n"
        if page := files.get_file_from_path(site_path(source)):
            page.content_string = text
        else:
            add(site_path(source), text)


def needs_page(source: str) -> bool:
    """A missing file gets no page, so that MkDocs reports the link to it."""
    return not source.startswith("docs/") and (ROOT / source).is_file()


def site_path(source: str) -> str:
    """Where a file of the repository is in the site."""
    if source == "README.md":
        return "index.md"
    if source.startswith("docs/"):
        return source.removeprefix("docs/")
    return f"files/{source.removesuffix('.md')}.md"


def with_site_links(text: str, source: str) -> tuple[str, set[str]]:
    """The text with its links pointing into the site, and the files that they pointed to."""
    targets = set()

    def relink(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(source), link[0]))
        targets.add(target)
        return posixpath.relpath(site_path(target), posixpath.dirname(site_path(source)) or ".")

    return RELATIVE_LINK.sub(relink, text), targets


def on_page_markdown(markdown: str, **_: object) -> str:
    return NAME_IN_CODE.sub(link_to_reference, DIFF.sub(highlight_additions, markdown))


def link_to_reference(code: re.Match[str]) -> str:
    """Link code that is a public name, such as `World`, to its page."""
    return f"[{code[0]}][{identifiers[code[1]]}]" if code[1] in identifiers else code[0]


def highlight_additions(diff: re.Match[str]) -> str:
    """Show a diff that only adds lines as Python, which can be copied without the plus signs."""
    lines = diff[1].splitlines()
    added = " ".join(str(number) for number, line in enumerate(lines, 1) if line.startswith("+"))
    return "\n".join([f'```python hl_lines="{added}"', *(line[1:] for line in lines), "```"])
