"""`emo init`."""

from pathlib import Path

import click

from emo_assets import bundle
from emo_assets.errors import InputError

_NEXT_STEP = {
    "quickstart": "emo run",
    "english": "pip install piper-tts && emo run",
    "endpoints": "put the keys that study.toml names in .env, then emo doctor",
    "hearing": "put your recordings in a folder `speech`, then emo run",
    "koed": "emo pool /path/to/KoED.json --out sample_pool.json && emo doctor",
}


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, file_okay=False))
@click.option("--template", type=click.Choice(list(bundle.TEMPLATES)), default="quickstart")
def init(folder: Path, template: str) -> None:
    """Start a study in DIR."""
    study = bundle.TEMPLATES[template].read_text(encoding="utf-8")
    files = {"study.toml": study.replace("data/sample_pool.json", "sample_pool.json")}
    if template in bundle.POOLS:
        files["sample_pool.json"] = bundle.POOLS[template].read_text(encoding="utf-8")
    if template == "koed":
        files["job.sbatch"] = bundle.SLURM_JOB.read_text(encoding="utf-8")
    for name in files:
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists and was left alone. Choose another folder.")
    if not (folder / ".gitignore").exists():
        files[".gitignore"] = ".env\ndata/\nenvs/\n"
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    click.echo(f"Wrote {folder / 'study.toml'}. Next, in {folder}: {_NEXT_STEP[template]}")
