"""MkDocs hooks: the README is the home page, and the changelog and each notebook get a page.

The notebooks are stored without outputs, so they are run here.
"""

import contextlib
import io
import json
import re
import tempfile
from pathlib import Path
from unittest import mock

from matplotlib import pyplot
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
        page.content_string, pictures = _run(notebook)
        for name, picture in pictures.items():
            files.append(File.generated(config, f"examples/{name}", content=picture))
        download = f"downloads/{Path(notebook.src_uri).name}"
        files.remove(notebook)
        files.append(page)
        files.append(File.generated(config, download, abs_src_path=notebook.abs_src_path))
    return files


def _run(notebook: File) -> tuple[str, dict[str, bytes]]:
    """The page, with what each cell prints and shows, and the pictures by their names."""
    path = Path(notebook.src_uri)
    blocks: list[str] = []
    pictures: dict[str, bytes] = {}

    def show() -> None:
        for number in pyplot.get_fignums():
            name, picture = f"pictures/{path.stem}-{len(pictures) + 1}.png", io.BytesIO()
            pyplot.figure(number).savefig(picture, format="png", dpi=110)
            pictures[name] = picture.getvalue()
            blocks.append(f"![What the code above draws]({name})")
        pyplot.close("all")

    pyplot.switch_backend("agg")
    cells, namespace = json.loads(notebook.content_string)["cells"], {"__name__": "__main__"}
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        mock.patch.object(pyplot, "show", show),
    ):
        for cell in cells:
            source = "".join(cell["source"])
            if cell["cell_type"] != "code":
                blocks.append(source)
                continue
            blocks.append(f"```python\n{source}\n```")
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(source, path.name, "exec"), namespace)
            if printed.getvalue():
                blocks.append(f"```text\n{printed.getvalue().rstrip()}\n```")
            show()
    blocks.append(f"[Download this notebook](../downloads/{path.name})")
    return "\n\n".join(blocks), pictures
