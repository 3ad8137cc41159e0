radius: 1
features: [firstorder_Mean, firstorder_Variance, glcm_Contrast]
images:
  PET: {bin_width: 0.25}
clinical: [age, sex]
max_features: 3
repeats: 2
outer_repeats: 1
bootstraps: 40
seed: 3
