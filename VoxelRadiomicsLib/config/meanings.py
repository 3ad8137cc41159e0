"""What each feature means, in one line that says when it is high. It loads nothing heavy."""

_OF_VALUES = {
    "Mean": "The average {value}",
    "Median": "The middle {value}",
    "Minimum": "The lowest {value}",
    "Maximum": "The highest {value}",
    "10Percentile": "The {value} that the lowest tenth of the voxels stay under",
    "90Percentile": "The {value} that the highest tenth of the voxels exceed",
    "Range": "The gap between the highest and the lowest {value}",
    "InterquartileRange": "The spread of {value} in the middle half of the voxels",
    "Variance": "The spread of {value}, which outliers raise most",
    "MeanAbsoluteDeviation": "The average distance of {value} from its mean",
    "RobustMeanAbsoluteDeviation": "The spread of {value}, without the highest and lowest tenths",
    "MedianAbsoluteDeviation": "The average distance of {value} from its median",
    "CoefficientOfVariation": "The spread of {value}, relative to its mean",
    "QuartileCoefficientOfDispersion": "The spread of the middle half, relative to its {value}",
    "Skewness": "High when a few voxels are much brighter than the rest; low when much darker",
    "Kurtosis": "High when most voxels are alike and a few are extreme",
    "Entropy": "High when many grey levels are about equally common",
    "Uniformity": "High when few grey levels make up most of the voxels",
}

_OF_SIZES = {
    "small": "High when {small} prevail",
    "large": "High when {large} prevail",
    "low": "High when most {units} are dark",
    "high": "High when most {units} are bright",
    "small low": "High for dark {small}",
    "small high": "High for bright {small}",
    "large low": "High for dark {large}",
    "large high": "High for bright {large}",
    "levels": "High when the {units} are many and share few grey levels",
    "levels normalised": "High when the {units} share few grey levels",
    "sizes": "High when the {units} are many and alike in {size}",
    "sizes normalised": "High when the {units} are alike in {size}",
    "level variance": "The spread of grey level among the {units}",
    "size variance": "The spread of {size} among the {units}",
    "entropy": "High when the {units} vary widely in both grey level and {size}",
}


def _of_sizes(small: str, large: str, size: str, unit: str, **words: str) -> dict[str, str]:
    """Return the meanings of a family that counts by grey level and size, by its own names."""
    names = {
        "small": f"{small}Emphasis",
        "large": f"{large}Emphasis",
        "low": f"LowGrayLevel{unit}Emphasis",
        "high": f"HighGrayLevel{unit}Emphasis",
        "small low": f"{small}LowGrayLevelEmphasis",
        "small high": f"{small}HighGrayLevelEmphasis",
        "large low": f"{large}LowGrayLevelEmphasis",
        "large high": f"{large}HighGrayLevelEmphasis",
        "levels": "GrayLevelNonUniformity",
        "levels normalised": "GrayLevelNonUniformityNormalized",
        "sizes": f"{size}NonUniformity",
        "sizes normalised": f"{size}NonUniformityNormalized",
        "level variance": "GrayLevelVariance",
        "size variance": f"{words['spread_of']}Variance",
        "entropy": f"{words['spread_of']}Entropy",
    }
    phrases = {
        "small": words["few"],
        "large": words["many"],
        "units": words["units"],
        "size": words["extent"],
    }
    return {names[key]: text.format(**phrases) for key, text in _OF_SIZES.items()}


_MEANINGS: dict[str, dict[str, str]] = {
    "firstorder": {name: text.format(value="intensity") for name, text in _OF_VALUES.items()}
    | {
        "Energy": "The sum of squared intensities: high for many voxels far from zero",
        "TotalEnergy": "The sum of squared intensities, times a voxel's volume",
        "RootMeanSquared": "How far intensities typically lie from zero",
    },
    "histogram": {name: text.format(value="grey level") for name, text in _OF_VALUES.items()}
    | {
        "Mode": "The commonest grey level",
        "MaximumGradient": "The histogram's steepest rise",
        "MaximumGradientLevel": "The grey level at which the histogram rises most steeply",
        "MinimumGradient": "The histogram's steepest fall",
        "MinimumGradientLevel": "The grey level at which the histogram falls most steeply",
    },
    "glcm": {
        "Autocorrelation": "High when neighbouring voxels are both bright",
        "JointAverage": "The average grey level of neighbouring voxels",
        "SumAverage": "The average summed grey level of two neighbours",
        "ClusterProminence": "High when some patches are far brighter or darker than the rest",
        "ClusterShade": "High when the patches that stand out are bright; low when they are dark",
        "ClusterTendency": "High when there are both bright and dark patches",
        "SumVariance": "The spread of two neighbours' summed grey level; equals ClusterTendency",
        "SumSquares": "The spread of grey level among neighbouring voxels",
        "Contrast": "High when neighbours differ sharply",
        "DifferenceAverage": "The average difference in grey level between neighbours",
        "Dissimilarity": "The average difference between neighbours; equals DifferenceAverage",
        "DifferenceVariance": "High when smooth parts and sharp edges are mixed",
        "DifferenceEntropy": "High when the steps between neighbours come in many sizes",
        "Correlation": "High when intensity changes gradually, so that neighbours rise together",
        "Imc1": "Lower (more negative) when a voxel's grey level foretells its neighbour's",
        "Imc2": "High when a voxel's grey level foretells its neighbour's",
        "MCC": "High when neighbours depend on each other, in any way, linear or not",
        "JointEnergy": "High when a few pairs of grey levels make up most neighbours",
        "MaximumProbability": "The share of the commonest pair of neighbouring grey levels",
        "JointEntropy": "High when neighbours come in many combinations: a disordered texture",
        "SumEntropy": "High when pairs of neighbours span many levels of brightness",
        "Id": "High when neighbours are alike: a smooth texture",
        "Idm": "High when neighbours are alike, with large steps counting least",
        "Idn": "High when neighbours are alike, relative to the number of grey levels",
        "Idmn": "High when large steps are rare, relative to the number of grey levels",
        "InverseVariance": "High when neighbours differ by just one grey level",
    },
    "gldm": _of_sizes(
        "SmallDependence",
        "LargeDependence",
        "Dependence",
        "",
        spread_of="Dependence",
        few="voxels unlike their neighbours",
        many="voxels amid equal neighbours",
        units="voxels",
        extent="number of equal neighbours",
    )
    | {
        "DependencePercentage": "The share of voxels that are counted, which is always 1",
        "DependenceEnergy": "High when voxels are alike in grey level and in equal neighbours",
    },
    "glrlm": _of_sizes(
        "ShortRun",
        "LongRun",
        "RunLength",
        "Run",
        spread_of="Run",
        few="short runs of one grey level",
        many="long runs of one grey level",
        units="runs",
        extent="length",
    )
    | {"RunPercentage": "Runs for each voxel: high for a fine texture"},
    "glszm": _of_sizes(
        "SmallArea",
        "LargeArea",
        "SizeZone",
        "Zone",
        spread_of="Zone",
        few="small zones of one grey level",
        many="large zones of one grey level",
        units="zones",
        extent="size",
    )
    | {"ZonePercentage": "Zones for each voxel: high for a fine texture"},
    "gldzm": _of_sizes(
        "SmallDistance",
        "LargeDistance",
        "ZoneDistance",
        "Zone",
        spread_of="ZoneDistance",
        few="zones near the edge",
        many="zones far from the edge",
        units="zones",
        extent="depth",
    )
    | {"ZonePercentage": "Zones for each voxel: high for a fine texture"},
    "ngtdm": {
        "Coarseness": "High when voxels are close to the mean of their neighbours",
        "Contrast": "High when grey levels are far apart and change between neighbours",
        "Busyness": "High when intensity changes rapidly among few grey levels",
        "Complexity": "High when there are many sharp changes among many grey levels",
        "Strength": "High when large structures stand out clearly",
    },
    "shape": {
        "MeshVolume": "The volume inside the ROI's surface",
        "VoxelVolume": "The volume of the ROI's voxels",
        "SurfaceArea": "The area of the ROI's surface",
        "SurfaceVolumeRatio": "High for a small or an irregular ROI",
        "Sphericity": "1 for a ball, and lower for an irregular or a drawn-out ROI",
        "Compactness1": "High for a round ROI; follows Sphericity",
        "Compactness2": "High for a round ROI; the cube of Sphericity",
        "SphericalDisproportion": "The surface over that of a ball of the same volume",
        "Asphericity": "0 for a ball, and higher for an irregular or a drawn-out ROI",
        "Maximum3DDiameter": "The longest distance across the ROI",
        "Maximum2DDiameterSlice": "The longest distance across the ROI within one slice",
        "Maximum2DDiameterColumn": "The longest distance in a plane of rows and slices",
        "Maximum2DDiameterRow": "The longest distance in a plane of columns and slices",
        "MajorAxisLength": "The longest axis of the ellipsoid that fits the ROI",
        "MinorAxisLength": "The middle axis of the ellipsoid that fits the ROI",
        "LeastAxisLength": "The shortest axis of the ellipsoid that fits the ROI",
        "Elongation": "The middle axis over the longest: 1 if round, and low if drawn out",
        "Flatness": "The shortest axis over the longest: 1 if round, and low if flat",
        "CenterOfMassShift": "How far the bright part lies from the ROI's centre",
        "VolumeDensityAABB": "How much of its bounding box the ROI fills",
        "AreaDensityAABB": "The surface over that of the bounding box",
        "VolumeDensityAEE": "The volume over that of the fitted ellipsoid",
        "AreaDensityAEE": "The surface over that of the fitted ellipsoid",
        "VolumeDensityConvexHull": "How much of its convex hull the ROI fills: low if lobed",
        "AreaDensityConvexHull": "The surface over that of the convex hull: high if folded",
        "IntegratedIntensity": "The mean intensity times the volume",
        "MoransI": "High when voxels that lie close together have like intensities",
        "GearysC": "High when voxels that lie close together have unlike intensities",
    },
    "shape2D": {
        "MeshSurface": "The area inside the outline of an ROI of one slice",
        "PixelSurface": "The area of the ROI's pixels",
        "Perimeter": "The length of the ROI's outline",
        "PerimeterSurfaceRatio": "High for a small or an irregular outline",
        "Sphericity": "1 for a circle, and lower for an irregular or a drawn-out outline",
        "MaximumDiameter": "The longest distance across the outline",
        "MajorAxisLength": "The long axis of the ellipse that fits the ROI",
        "MinorAxisLength": "The short axis of the ellipse that fits the ROI",
        "Elongation": "The short axis over the long: 1 if round, and low if drawn out",
    },
    "localintensity": {
        "LocalPeak": "The mean intensity of 1 mL around the brightest voxel",
        "GlobalPeak": "The highest mean intensity of any 1 mL sphere centred in the ROI",
    },
    "ivh": {
        "V10": "The share of the volume above 10% of the intensity range",
        "V90": "The share of the volume above 90% of the intensity range",
        "I10": "The lowest intensity in the brightest tenth of the volume",
        "I90": "The lowest intensity in the brightest nine tenths of the volume",
        "V10MinusV90": "The share of the volume between 10% and 90% of the intensity range",
        "I10MinusI90": "The spread of intensity in the middle eight tenths of the volume",
    },
    "filter": {
        "Intensity": "The voxel's own intensity",
        "LoG2": "High at edges and spots a few millimetres wide",
        "LoG4": "High at edges and spots about a centimetre wide",
        "Simoncelli1": "High where there is detail at the finest scale",
        "Simoncelli2": "High where there is detail at twice the finest scale",
        "Gabor": "High where there are stripes or ripples",
        "LawsE5L5L5": "High at edges",
    },
}


def meaning_of(feature: str) -> str:
    """Return a feature's meaning in one line, or "" for a name that is not in the catalogue.

    >>> meaning_of("glcm_Contrast")
    'High when neighbours differ sharply'
    """
    family, _, name = feature.partition("_")
    return _MEANINGS.get(family, {}).get(name, "")
