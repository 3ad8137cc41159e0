"""The code in the docs, and a folder with the files that it mentions."""

import re
import shutil

import pandas as pd

from Testing import cohorts
from Testing.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


def lay_out(folder):
    table = pd.read_csv(cohorts.pet_ct_cohort(folder / "scans", 12))
    new = pd.read_csv(cohorts.pet_ct_cohort(folder / "new", 18))[12:]
    paths = {header: "new/" + new[header] for header in ("PET_image", "CT_image", "mask")}
    new.assign(**paths).to_csv(folder / "new.csv", index=False)
    table[["patient_id", "event", "days", "age"]].to_csv(folder / "clinical.csv", index=False)
    batch = {
        "ID": table.patient_id,
        "Image": "scans/" + table.CT_image,
        "Mask": "scans/" + table["mask"],
        "Label": 1,
    }
    pd.DataFrame(batch).to_csv(folder / "batch.csv", index=False)
    for name, source in (("ct", "CT_image"), ("pet", "PET_image"), ("mask", "mask")):
        shutil.copy(folder / f"scans/P00/{source}.nrrd", folder / f"{name}.nrrd")
    for block in (block for page in PAGES for block in blocks(page, "yaml")):
        (folder / block.split()[1]).write_text(block)
