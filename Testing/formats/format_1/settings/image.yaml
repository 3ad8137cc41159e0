modality: ct
spacing: 2
radius: 3
bin_width: 20
range: [-200, 300]
features: [firstorder, glcm_Contrast, filter_smooth]
filters:
  smooth: {kind: log, sigma_mm: 3}
