"""The options that say how an image is read and measured."""

from pathlib import Path

from VoxelRadiomicsLib.cli.options import PAIR, Option, numbers


def _spacing(text: str) -> str | float | list[float]:
    if text.lower() == "native":
        return text
    sizes = numbers(text)
    return sizes[0] if len(sizes) == 1 else sizes


SETTINGS = Option(
    "settings",
    Path,
    "FILE.yaml",
    "Settings, or a PyRadiomics parameter file. Options win over it.",
)
SEGMENT = Option(
    "segment",
    str,
    "NAME|LABEL",
    "Which part of the mask. Commas separate accepted names; 1+2 is a union.",
)
MASK_HEADER = Option(
    "mask_header", str, "own|image", "Whose header places a mask of the image's shape."
)
THREADS = Option("threads", int, "N", "[default: all cores]")
MASKED = Option(
    "masked", bool, "", "Whether windows count only the ROI's voxels. [default: masked]"
)

IMAGE = (
    SETTINGS,
    Option(
        "modality",
        str,
        "ct|pet|mr|adc|dose",
        "Sets the spacing and bins. Without it: the native grid, 32 bins.",
    ),
    Option("spacing", str, "MM|X,Y,Z|native", "Voxel size; 0 keeps an axis.", _spacing),
    Option("interpolation", str, "spline|linear|nearest", "[default: spline]"),
    Option("bin_width", float, "W", "Width of a grey level."),
    Option("bin_count", int, "N", "Number of grey levels, in place of a width."),
    Option("bin_origin", float, "X", "Where the first grey level begins."),
    Option("range", PAIR, "LOW HIGH", "Leave out voxels of other intensities."),
    Option("outliers", float, "SDS", "Leave out voxels this far from the ROI's mean."),
    Option("margin", float, "MM", "Grow the ROI."),
    Option("psf_fwhm", float, "MM", "Correct partial volume for this blur."),
    Option("bias_correction", bool, "", "Remove MRI's bias field with N4."),
    Option("normalisation", str, "none|fat|zscore|image", "Scale MRI by a reference."),
    Option("fat_radius", float, "MM", "For fat points that have no radius."),
    Option("features", str, "NAME,..", "Families or names, such as glcm,firstorder_Mean."),
    Option("distances", str, "D,..", "Voxels between a GLCM's pairs. [default: 1]", numbers),
    SEGMENT,
    Option("mask_threshold", float, "X", "Cut a mask of probabilities here."),
    MASK_HEADER,
    Option("in_plane", bool, "", "Keep windows and textures within slices."),
    Option("conventions", str, "ibsi|pyradiomics", "[default: ibsi]"),
    THREADS,
)
WINDOW = (
    Option(
        "radius", int, "R", "The window's reach in voxels. [default: 2; 4 in a decision-map study]"
    ),
    MASKED,
)
REGION = (
    Option("ivh_bin_width", float, "W", "Bin width of the intensity-volume histogram."),
    Option("ivh_bin_count", int, "N", "Its number of bins, in place of a width."),
)
ONE_SCAN = (
    Option("second_mask", Path, "FILE", "Another reader's mask; the ROI is what both drew."),
    Option("fat", Path, "FILE", "Fat spheres or a fat mask, to normalise MRI by."),
    Option("body", Path, "FILE", "The body's mask, for bias correction."),
    Option("weight_kg", float, "KG", "For SUV, in place of the DICOM tag."),
    Option("dose_mbq", float, "MBQ", "For SUV, in place of the DICOM tag."),
    Option("uptake_min", float, "MIN", "For SUV: from the injection to the decay reference."),
)
