"""MkDocs hooks: the README is the home page, and the changelog and each notebook get a page."""

import json
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]


class _NotebookPage(File):
    def is_documentation_page(self) -> bool:
        return True


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for source, name in [("README.md", "index.md"), ("CHANGELOG.md", "CHANGELOG.md")]:
        text = re.sub(r'(\]\(|(?:src|srcset)=")docs/', r"\1", (ROOT / source).read_text())
        text = text.replace("](LICENSE", "](LICENSE.txt")
        files.append(File.generated(config, name, content=text))
    files.append(File.generated(config, "LICENSE.txt", abs_src_path=str(ROOT / "LICENSE")))

    for notebook in [file for file in files if file.src_uri.endswith(".ipynb")]:
        # The page takes over the notebook's source name, so that links work in the repository too.
        page = _NotebookPage(notebook.src_uri, None, config.site_dir, config.use_directory_urls)
        page.content_string = _markdown(notebook)
        download = f"downloads/{Path(notebook.src_uri).name}"
        files.remove(notebook)
        files.append(page)
        files.append(File.generated(config, download, abs_src_path=notebook.abs_src_path))
    return files


def _markdown(notebook: File) -> str:
    blocks = []
    for cell in json.loads(notebook.content_string)["cells"]:
        source = "".join(cell["source"])
        blocks.append(f"```python\n{source}\n```" if cell["cell_type"] == "code" else source)
    blocks.append(f"[Download this notebook](../downloads/{Path(notebook.src_uri).name})")
    return "\n\n".join(blocks)
