"""Every link in the manual, and every page that a source file names, leads somewhere."""

import re
import unittest

from vendor_support import SOURCE

PAGES = [SOURCE / "README.md", SOURCE / "golden/cases/README.md", *SOURCE.glob("docs/**/*.md")]
SOURCE_FOLDERS = ("cmake", "golden", "harness", "impl", "properties", "reference")
# These files stay as the first release wrote them.
RELEASED = SOURCE / "harness/tests/released"


def prose_of(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


class ManualLinks(unittest.TestCase):
    def test_every_relative_link_resolves(self):
        links = [
            (page, link)
            for page in PAGES
            for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose_of(page)))
            if "://" not in link
        ]
        self.assertTrue(links)
        broken = [f"{page}: {link}" for page, link in links if not resolves(link, page)]
        self.assertFalse(broken, "\n".join(broken))

    def test_every_page_that_the_source_names_exists(self):
        files = [path for folder in SOURCE_FOLDERS for path in (SOURCE / folder).rglob("*")]
        names = [
            (path, name)
            for path in [*SOURCE.iterdir(), *files]
            if path.is_file() and RELEASED not in path.parents and path.suffix != ".pyc"
            for name in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text(errors="replace"))
        ]
        self.assertTrue(names)
        missing = [f"{path}: {name}" for path, name in names if not (SOURCE / name).exists()]
        self.assertFalse(missing, "\n".join(missing))


if __name__ == "__main__":
    unittest.main()
