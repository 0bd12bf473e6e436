seed: 0

# `faceparity import` sets these. A masked condition that the data lacks is synthesised.
conditions: [visual-unmasked, visual-masked, thermal-unmasked, thermal-masked]

labels:
  attributes: [age, gender, ethnicity]  # columns of data/subjects.csv
  age_edges: [25, 31, 36]  # each starts an age group

validate:
  min_coverage: 0.95  # share of subjects that must have each label
  age_range: [0, 110]

prepare:
  size: 32
  crop: false  # true for whole frames, false for images that are already face crops
  detector: dlib  # dlib, yunet or a YuNet file
  train_fraction: 0.1
  noise: 0  # sigma of Gaussian noise; the paper's variant uses 10
  mask_style: surgical
  max_lost: 0.05  # stop when a larger share of a condition's images is unusable

# Each recipe runs in every condition. Others to add:
#   dlib: {model: dlib}
#   vendor: {model: onnx, path: models/arcface.onnx}
#   strong: {model: strong, split: trial}
recipes:
  cnn2: {model: cnn2, split: paper}
  cnn3: {model: cnn3, split: paper}
  cnn3_trial: {model: cnn3, split: trial}

evaluate:
  tolerance: 0.05  # a gap in misses shown to be under this is within_tolerance
  fmr: 0.001  # overall false match rate that sets the verification threshold

compute:
  device: auto  # or cuda, mps, cpu
  cluster: null  # address of a Ray cluster, for cropping, embedding, matching and `faceparity sweep`
