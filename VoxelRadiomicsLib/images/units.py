"""Bringing an image to the unit that its modality's bins are in, or refusing it."""

from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from VoxelRadiomicsLib.images.scan import Scan
from VoxelRadiomicsLib.runtime.errors import InputError

_HIGHEST_SUV = 500
_HIGHEST_TYPICAL_GY = 300
_ADC_UNITS = {"10^-6 mm^2/s": 1, "10^-3 mm^2/s": 1e3, "mm^2/s": 1e6, "m^2/s": 1e12}
"""The factor from each to the first, in which free water at body heat has about 3,000."""
_HIGH_ADC = (500, 10_000)
_HIGH_PERCENTILE = 99


def in_usual_unit(scan: Scan, modality: str | None, label: str) -> Scan:
    """Return a scan in its modality's unit. `label` names the image in a message."""
    if modality == "adc":
        return _adc_in_usual_unit(scan, label)
    if modality == "pet" and (highest := scan.roi_values().max(initial=0)) > _HIGHEST_SUV:
        raise InputError(
            f"The ROI of {label} reaches {highest:,.0f}, which is implausible as an SUV. "
            "If it is in Bq/mL, convert it to SUV first, or give the DICOM series."
        )
    if modality == "dose" and len(values := scan.roi_values()):
        median = np.median(values)
        if not 0 <= median <= _HIGHEST_TYPICAL_GY:
            raise InputError(
                f"The ROI of {label} has a median of {median:,.0f}, which is implausible in Gy. "
                "If it is in cGy, divide it by 100 first, or give the RTDOSE file."
            )
    return scan


def _adc_in_usual_unit(scan: Scan, label: str) -> Scan:
    """The usual units lie a thousandfold apart, so the highest values tell which it is."""
    values = sitk.GetArrayViewFromImage(scan.image)
    positive = values[np.isfinite(values) & (values > 0)]
    high = float(np.percentile(positive, _HIGH_PERCENTILE)) if len(positive) else 0.0
    for unit, factor in _ADC_UNITS.items():
        if _HIGH_ADC[0] <= high * factor <= _HIGH_ADC[1]:
            if factor == 1:
                return scan
            # Single precision drops the product's rounding, which would cross the bins' edges.
            image = scan.grid.image((values.astype(np.float64) * factor).astype(np.float32))
            note = f"The ADC is taken to be in {unit}, and is multiplied by {factor:,.0f}."
            return replace(scan, image=image, notes=(*scan.notes, note))
    raise InputError(
        f"The highest values of {label} are near {high:.3g}, which is implausible as an ADC in "
        f"{', '.join(_ADC_UNITS)}. Check that it is the ADC map, and convert it to the "
        "first of these."
    )
