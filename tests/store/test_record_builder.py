import io
import json

import pypdf
from PIL import Image

from tests.factories import make_key_pair, make_table, write_csv
from tests.helpers import FAST_MODEL_OPTIONS, invoke_cli, patch_renderer

PRIVATE_NAME = "private-directory"


def test_run_record_and_reports_name_no_directory_or_key(tmp_path):
    root = tmp_path / PRIVATE_NAME
    for seed in range(2):  # Inputs with equal file names are otherwise told apart by their directories.
        (root / f"{PRIVATE_NAME}-{seed}").mkdir(parents=True)
        table = make_table(seed=seed).assign(**{f"only_{seed}": 1})
        write_csv(table, root / f"{PRIVATE_NAME}-{seed}" / "table.csv")
    Image.new("RGB", (8, 8)).save(root / "logo.png")
    arguments = [
        *("run", root / "*" / "table.csv", "--label", "verdict", "--set", "name=job", *FAST_MODEL_OPTIONS),
        *("--test", write_csv(make_table(seed=2), root / "test.csv"), "--output", root / "output", "--json"),
    ]
    with patch_renderer():
        baseline = invoke_cli(*arguments).run_directory
    settings = {
        "signing.key": make_key_pair(root)[0],
        "report.logo": root / "logo.png",
        "gate.no_worse_than": baseline,
    }
    result = invoke_cli(
        *arguments, *(part for item in settings.items() for part in ("--set", "{}={}".format(*item)))
    )

    files = {path.name: path.read_bytes() for path in result.run_directory.iterdir()}
    pdf = pypdf.PdfReader(io.BytesIO(files["report.pdf"]))
    files["PDF text"] = "".join("".join(page.extract_text().split()) for page in pdf.pages).encode()
    files |= {f"attached {name}": contents[0] for name, contents in pdf.attachments.items()}
    paths = json.loads(files.pop("input-paths.json"))["paths"]
    assert paths == [
        *(str(root / f"{PRIVATE_NAME}-{seed}/table.csv") for seed in range(2)),
        str(root / "test.csv"),
    ]
    for private_text in (PRIVATE_NAME, tmp_path.name, "private.pem"):
        assert [name for name, content in files.items() if private_text.encode() in content] == []
    sources = result.record["data"]["sources"]
    assert [source["name"] for source in sources] == ["table.csv #1", "table.csv #2", "test.csv"]
    assert result.record["job"]["gate"]["no_worse_than"] == baseline.name
    assert invoke_cli("verify", result.run_directory, "--data").exit_code == 0
